"""What the plots of ACL's choice against the best have in common."""

from typing import NamedTuple

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.analysis.totals import layer_gains
from mali_gemm_lab.plots.heatmap import drawing, wording
from mali_gemm_lab.plots.heatmap.marks import ACCENT, BLUE, GREEN, GREY

LABEL_PT = 9


class Series(NamedTuple):
    name: str  # how its columns begin
    label: str
    colour: str  # Okabe and Ito's
    marker: str


def one_device(frame: pd.DataFrame, target: str | None, release: str | None) -> pd.DataFrame:
    """`layer_gains` for a plot, with each figure's GFLOPS."""
    if isinstance(frame, pd.DataFrame) and frame.empty:
        raise ValueError("the frame has no rows: check the filter, or run a sweep")
    layers = layer_gains(frame, target, release=release)
    for name in SETUP_COLUMNS:
        if len(found := layers[name].unique()) > 1:
            raise ValueError(
                f"the frame has several {name}s and their times are never pooled: "
                f"plot one, as in frame[frame.{name} == {found[0]!r}]"
            )
    if not layers["target"].iloc[0]:
        raise ValueError("the frame names no target: pass one, such as target='g76'")
    layers["flops"] = 2.0 * layers["m"] * layers["n"] * layers["k"] * layers["batch"]
    for name in ("heuristic", "best_acl", "best"):
        layers[f"{name}_gflops"] = layers["flops"] / layers[f"{name}_us"] / 1e3
    # The best within ACL may lean on a stand-in that neither of the others does.
    if "emulated" in frame:
        drawn = frame["config"].isin(layers["best_acl_config"]) & (frame["status"] == "ok")
        extra = ",".join(frame.loc[drawn, "emulated"].dropna().unique())
        layers["emulated"] = layers["emulated"] + f",{extra}"
    return layers


def series(layers: pd.DataFrame) -> list[Series]:
    """ACL's choice and the best: two bests, if a family that ACL lacks wins anywhere."""
    choice = Series("heuristic", "ACL's choice", ACCENT, "o")
    if (layers["best_acl_config"] == layers["best_config"]).all():
        return [choice, Series("best", "best measured", BLUE, "s")]
    within = Series("best_acl", "best within ACL's families", BLUE, "s")
    return [choice, within, Series("best", "best overall", GREEN, "^")]


def rate_unit(layers: pd.DataFrame) -> str:
    integer = layers["dtype"].str.startswith("qasymm8")
    return "GOPS" if integer.all() else "GFLOPS or GOPS" if integer.any() else "GFLOPS"


def head(
    ax: Axes, layers: pd.DataFrame, subject: str, entries: list[Artist], labels_pt: float = 0
) -> None:
    """The title, with the device and the rules; the warning; the legend."""
    device, target, release = layers.iloc[0][["device", "target", "release"]]
    title = [subject, f"Measured on {device}", f"ACL {release} rules for {target}"]
    warning = wording.caveat(device, target, release, layers["emulated"].unique())
    drawing.write_heading(ax, title, warning.replace("* ", ""), entries, labels_pt)


def plain(ax: Axes, grid: str = "y") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=LABEL_PT - 0.5)
    ax.grid(axis=grid, color=GREY, alpha=0.25, linewidth=0.6)  # type: ignore[arg-type]
    ax.set_axisbelow(True)


def new_axes(width: float, height: float, heights: tuple[float, ...] = (1,)) -> list[Axes]:
    from matplotlib import pyplot  # only here: callers with their own Axes need no backend

    figure = pyplot.figure(figsize=(width, height), layout="constrained")
    return list(figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0])
