"""A model's time by layer, with ACL's choices and with the best."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mali_gemm_lab.analysis.totals import CONTENDERS, gains_on_one_device, model_totals
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.common.headings import TEXT_PT, write_caption
from mali_gemm_lab.plots.common.labels import duration

MOST_BARS = 22
_LONGEST_NAME = 24


def layer_times(
    frame: pd.DataFrame,
    target: str | None = None,
    ax: Axes | None = None,
    *,
    release: str | None = None,
    name: str = "",
) -> Axes:
    """Bars for each distinct layer, repeats included, slowest first. `name` is the model's.

    The legend has the totals, and bold layers are worth the effort. A tie is drawn as no gain.
    """
    return draw_layer_times(gains_on_one_device(frame, target, release), ax, name)


def height_in(distinct_layers: int) -> float:
    return 2.7 + 0.215 * max(min(distinct_layers, MOST_BARS), 5)


def slowest_first(layers: pd.DataFrame) -> pd.DataFrame:
    return layers.sort_values("heuristic_total_us", ascending=False, kind="stable")


def with_own_bars(layers: pd.DataFrame) -> pd.DataFrame:
    """The rows that get a bar each, from the top. One more bar holds any others."""
    return slowest_first(layers).head(MOST_BARS - (len(layers) > MOST_BARS))


def layer_label(layer: Any) -> str:
    name = layer.name if len(layer.name) <= _LONGEST_NAME else f"…{layer.name[-_LONGEST_NAME:]}"
    sizes = (layer.m, layer.n, layer.k, *[layer.batch] * (layer.batch > 1))
    repeats = f" ({layer.count} times)" * (layer.count > 1)
    return f"{name}{repeats}  {'×'.join(map(str, sizes))}".strip()


def draw_layer_times(layers: pd.DataFrame, ax: Axes | None, name: str) -> Axes:
    ax = ax or gain_series.new_axes(8, height_in(len(layers)))[0]
    ax.clear()
    bars, totals = _bars(layers), model_totals(layers).iloc[0]
    unit, scale = ("ms", 1000) if bars["heuristic_total_us"].max() >= 2000 else ("µs", 1)
    shown = gain_series.series(layers)
    entries: list[Artist] = []
    thickness = 0.8 / len(shown)
    for rank, one in enumerate(shown):
        places = np.arange(len(bars)) - 0.4 + (rank + 0.5) * thickness
        times = bars[f"{one.name}_total_us"].fillna(0) / scale
        ax.barh(places, times, thickness, color=one.colour, gid=one.name)
        total = totals[f"{one.name}_us"]
        text = one.label + ("" if pd.isna(total) else f": {duration(total)}")
        entries.append(Patch(color=one.colour, label=text))
    ax.set_yticks(range(len(bars)), list(bars["label"]), parse_math=False)
    gain_series.tidy_axes(ax, "x")
    ax.tick_params("y", length=0, labelsize=8)
    # Matplotlib renews a lone tick, and would read its name as a formula.
    for place, (bar, tick) in enumerate(zip(bars.itertuples(), ax.get_yticklabels(), strict=True)):
        weight = "bold" if bar.worth else "normal"
        tick.set(fontweight=weight, parse_math=False)
        ax.annotate(
            _verdict(bar), (np.nan_to_num(bar.heuristic_total_us) / scale, place), (4, 0),
            textcoords="offset points", va="center", fontsize=8, fontweight=weight, gid="gain",
        )  # fmt: skip
    longest = np.nan_to_num(bars["heuristic_total_us"].max(), nan=1) / scale
    ax.set(xlim=(0, 1.16 * longest), ylim=(len(bars) - 0.4, -0.6))
    ax.set_xlabel(f"Time per inference ({unit}), lower is better", fontsize=TEXT_PT)
    types = ", ".join(layers["dtype"].unique())
    labels_pt = max(5 * bars["label"].str.len().max() - 60, 0)
    gain_series.write_gain_heading(
        ax, layers, f"Time by layer: {name or 'the model'}, {types}", entries, labels_pt
    )
    write_caption(ax, [
        f"The totals cover the matrix products of {totals['timed_layers']:,} of "
        f"{totals['layers']:,} layers.",
        "Each number is the speed-up of the best. Bold layers are worth tuning. Shapes are M×N×K.",
    ])  # fmt: skip
    return ax


def _bars(layers: pd.DataFrame) -> pd.DataFrame:
    own = with_own_bars(layers)
    times = [f"{name}_total_us" for name in CONTENDERS]
    bars = own[[*times, "worth", "reason"]].assign(label=list(map(layer_label, own.itertuples())))
    if len(rest := layers.drop(own.index)):
        others = {"label": f"{rest['count'].sum():,} other layers", "worth": False, "reason": ""}
        bars = pd.concat([bars, pd.DataFrame([{**rest[times].sum(min_count=1), **others}])])
    return bars


def _verdict(bar: Any) -> str:
    if pd.isna(bar.heuristic_total_us):
        cause = bar.reason.partition(":")[0].replace("_", " ")
        return "not measured" if "not measured" in cause or not cause else f"ACL: {cause}"
    speedup = bar.heuristic_total_us / bar.best_total_us
    return f"{speedup:.2f}×" if speedup > 1 else "no gain"
