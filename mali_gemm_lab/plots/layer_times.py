"""A model's time by layer, with ACL's choices and with the best."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from mali_gemm_lab.analysis.gain.delivered import LocalSizes
from mali_gemm_lab.analysis.gain.gain import Gain, gain
from mali_gemm_lab.analysis.gain.sentences import in_a_word
from mali_gemm_lab.analysis.gain.total import Total
from mali_gemm_lab.core.problem import Q4
from mali_gemm_lab.core.wording import counted, duration, factor
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.common.headings import TEXT_PT, write_caption

MOST_BARS = 22
_LONGEST_NAME = 24
_SERIES = ("heuristic", "after", "best_acl", "best")


def layer_times(
    frame: pd.DataFrame,
    target: str | None = None,
    ax: Axes | None = None,
    *,
    release: str | None = None,
    name: str = "",
    heuristic: Heuristic | None = None,
    tuner: LocalSizes | None = None,
) -> Axes:
    """Bars for each distinct layer, repeats included, slowest first. `name` is the model's.

    The legend has the totals of `lab.gain`, which also explains `heuristic` and `tuner`. Bold
    layers are worth the effort. A difference that may be noise is drawn as no gain.
    """
    return draw_layer_times(gain(frame, target, heuristic, release=release, tuner=tuner), ax, name)


def height_in(distinct_layers: int) -> float:
    return 2.7 + 0.215 * max(min(distinct_layers, MOST_BARS), 5)


def slowest_first(layers: pd.DataFrame) -> pd.DataFrame:
    times = layers["heuristic_total_us"].fillna(layers["best_total_us"])
    return layers.loc[times.sort_values(ascending=False, kind="stable").index]


def with_own_bars(layers: pd.DataFrame) -> pd.DataFrame:
    """The rows that get a bar each, from the top. One more bar for each type holds any others."""
    shared_bars = layers["dtype"].nunique() * (len(layers) > MOST_BARS)
    return slowest_first(layers).head(MOST_BARS - shared_bars)


def layer_label(layer: Any) -> str:
    name = layer.name if len(layer.name) <= _LONGEST_NAME else f"…{layer.name[-_LONGEST_NAME:]}"
    sizes = (layer.m, layer.n, layer.k, *[layer.batch] * (layer.batch > 1))
    repeats = f" ({layer.count} times)" * (layer.count > 1)
    return f"{name}{repeats}  {'×'.join(map(str, sizes))}".strip()


def draw_layer_times(gained: Gain, ax: Axes | None, name: str) -> Axes:
    layers, totals = gained.table, [total for total in gained.totals if total.counted_layers]
    several = len(gained.totals) > 1
    in_q4 = [total.best_found for total in gained.totals if total.dtype == Q4]
    ax = ax or gain_series.new_axes(8, height_in(len(layers)))[0]
    ax.clear()
    bars = _bars(layers)
    ends = bars[[f"{name}_total_us" for name in _SERIES]].max(axis=1).to_numpy()
    unit, scale = ("ms", 1000) if pd.Series(ends).max() >= 2000 else ("µs", 1)
    shown = gain_series.series(layers)
    entries: list[Artist] = []
    thickness = 0.8 / len(shown)
    for rank, one in enumerate(shown):
        places = np.arange(len(bars)) - 0.4 + (rank + 0.5) * thickness
        times = bars[f"{one.name}_total_us"].fillna(0) / scale
        ax.barh(places, times, thickness, color=one.colour, gid=one.name)
        sums = [duration(total.us(one.name)) + f" in {total.dtype}" * several for total in totals]
        sums += [f"{duration(us)} in {Q4}" for _, us in in_q4 if one.name == "best" and us]
        text = f"{one.label}: {', '.join(sums)}" if sums else one.label
        entries.append(Patch(color=one.colour, label=text))
    ax.set_yticks(range(len(bars)), list(bars["label"]), parse_math=False)
    gain_series.tidy_axes(ax, "x")
    ax.tick_params("y", length=0, labelsize=8)
    # Matplotlib renews a lone tick, and would read its name as a formula.
    for place, (bar, tick) in enumerate(zip(bars.itertuples(), ax.get_yticklabels(), strict=True)):
        weight = "bold" if bar.worth else "normal"
        tick.set(fontweight=weight, parse_math=False)
        ax.annotate(
            bar.verdict, (np.nan_to_num(ends[place]) / scale, place), (4, 0),
            textcoords="offset points", va="center", fontsize=8, fontweight=weight, gid="gain",
        )  # fmt: skip
    longest = np.nan_to_num(pd.Series(ends).max(), nan=1) / scale
    ax.set(xlim=(0, 1.2 * longest), ylim=(len(bars) - 0.4, -0.6))
    ax.set_xlabel(f"Time per inference ({unit}), lower is better", fontsize=TEXT_PT)
    types = ", ".join(layers["dtype"].unique())
    labels_pt = max(5 * bars["label"].str.len().max() - 60, 0)
    gain_series.write_gain_heading(
        ax, layers, f"Time by layer: {name or 'the model'}, {types}", entries, labels_pt
    )
    covered = [
        f"{in_q4[0][0] if total.dtype == Q4 else total.counted_layers:,} of "
        + counted(total.layers, "layer")
        + f" in {total.dtype}" * several
        for total in gained.totals
    ]
    whose = "with the files" if gained.files else "of the best"
    write_caption(ax, [
        f"The totals cover the matrix products of {', and '.join(covered)}.",
        f"Each number is the speed-up {whose}. Bold layers are worth tuning. Shapes are M×N×K.",
    ])  # fmt: skip
    return ax


def _bars(layers: pd.DataFrame) -> pd.DataFrame:
    own, several = with_own_bars(layers), layers["dtype"].nunique() > 1
    labels = [layer_label(layer) + f" {layer.dtype}" * several for layer in own.itertuples()]
    # A choice that failed is told from one that is still to be measured.
    failure = own["reason"].str.extract(r"^(\w+|no choice)(?::|$)")[0].str.replace("_", " ")
    failed = own["heuristic_us"].isna() & failure.notna() & (own["dtype"] != Q4)
    verdicts = in_a_word(own).mask(failed, "ACL: " + failure)
    bars = own[[*(f"{name}_total_us" for name in _SERIES), "worth"]]
    rest = [
        _shared_bar(Total(rows), several) for _, rows in layers.drop(own.index).groupby("dtype")
    ]
    return pd.DataFrame([*bars.assign(label=labels, verdict=verdicts).to_dict("records"), *rest])


def _shared_bar(total: Total, with_type: bool) -> dict[str, Any]:
    label = counted(total.table["count"].sum(), "other layer") + f" {total.dtype}" * with_type
    words = in_a_word(total.table)
    verdict = words.iloc[0] if words.nunique() == 1 else factor(total.speedup())
    times = total.table[[f"{name}_total_us" for name in _SERIES]].sum(min_count=1)
    return {**times, "label": label, "verdict": verdict, "worth": False}
