"""What the plots of ACL's choice against the best have in common."""

from typing import NamedTuple

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots.common.colours import ACCENT, BLUE, GREEN, GREY, PURPLE
from mali_gemm_lab.plots.common.headings import TEXT_PT, write_heading
from mali_gemm_lab.plots.common.labels import caveat
from mali_gemm_lab.plots.common.new_figure import new_figure


class Series(NamedTuple):
    name: str  # how its columns begin
    label: str
    colour: str
    marker: str

    @property
    def heading(self) -> str:
        return self.label[0].upper() + self.label[1:]


def series(layers: pd.DataFrame) -> list[Series]:
    """ACL's choice, that of any files, and the best: two, if a family that ACL lacks wins."""
    shown = [Series("heuristic", "ACL's choice", ACCENT, "o")]
    if "files" in layers and layers["files"].any():
        shown.append(Series("after", "with the files", PURPLE, "D"))
    if (layers["best_acl_config"] == layers["best_config"]).all():
        return [*shown, Series("best", "best measured", BLUE, "s")]
    within = Series("best_acl", "best within ACL's kernels", BLUE, "s")
    return [*shown, within, Series("best", "best overall", GREEN, "^")]


def write_gain_heading(
    ax: Axes, layers: pd.DataFrame, subject: str, entries: list[Artist], labels_pt: float = 0
) -> None:
    """The title, with the device and the rules; the warning; the legend."""
    device, target, release = layers.iloc[0][["device", "target", "release"]]
    title = [subject, f"Measured on {device}", f"ACL {release} rules for a {gpu_name(target)}"]
    warning = caveat(device, target, release, layers["emulated"].unique())
    write_heading(ax, title, warning.replace("* ", ""), entries, labels_pt)


def tidy_axes(ax: Axes, grid: str = "y") -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=TEXT_PT - 0.5)
    ax.grid(axis=grid, color=GREY, alpha=0.25, linewidth=0.6)  # type: ignore[arg-type]
    ax.set_axisbelow(True)


def new_axes(width: float, height: float, heights: tuple[float, ...] = (1,)) -> list[Axes]:
    figure = new_figure((width, height))
    return list(figure.subplots(len(heights), height_ratios=heights, squeeze=False)[:, 0])
