"""Two sets of results, shape by shape: the picture, and the same in words."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, NullFormatter

from mali_gemm_lab.analysis.comparison import BASES
from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.statistics import geometric_mean
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.core.verdict import FASTER, NOISY, SAME, SLOWER
from mali_gemm_lab.core.wording import counted, number
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots.common import panels
from mali_gemm_lab.plots.common.colours import BLUE, GREY, ORANGE
from mali_gemm_lab.plots.common.headings import NOTE_PT, TEXT_PT
from mali_gemm_lab.plots.common.labels import shape_label

_MOST_ROWS = 40
_STYLES = {"a": {"color": BLUE, "marker": "o"}, "b": {"color": ORANGE, "marker": "D"}}


def comparison(
    table: pd.DataFrame, figure: Figure | None = None, *, names: tuple[str, str] = ("", "")
) -> list[Axes]:
    """Draw what `analysis.compare` returned: both speeds and their ratio, a line per shape.

    Of more than 40 shapes, those at both extremes are drawn. A given `figure` is cleared first.
    `names` are what the title calls A and B besides their devices, such as their files' names.
    """
    if not isinstance(table, pd.DataFrame) or "held_by" not in table or table.empty:
        raise ValueError("this is not a comparison: give what analysis.compare(a, b) returns")
    rows, first = drawn_rows(table), table.iloc[0]
    heading = [f"B against A, by {BASES[first['by']]}", *map(partial(_side, first), "ab", names)]
    legend = [
        *(Line2D([], [], linestyle="", label=side.upper(), **s) for side, s in _STYLES.items()),  # type: ignore[arg-type]
        Patch(color=BLUE, label="A is faster"),
        Patch(color=ORANGE, label="B is faster"),
        Patch(color=GREY, label="the same, or too noisy to tell"),
    ]
    drivers = [f"Driver of {side.upper()}: {first[f'{side}_driver'] or 'unknown'}" for side in "ab"]
    caption = [*coverage(table), *drivers]
    if len(rows) < (compared := table["speedup"].notna().sum()):
        caption.append(f"Only the {len(rows)} most extreme of the {compared:,} ratios are drawn.")
    body = panels.sheet(
        figure, comparison_size(table), heading, _warning(first, rows), caption, legend
    )
    speed, ratio = body.subplots(1, 2, width_ratios=[1.2, 1])
    typed = table["dtype"].nunique() > 1 or first["dtype"] != "f32"
    labels = [
        shape_label(problem_of(row), typed) + "*" * bool(row.a_emulated or row.b_emulated)
        for row in rows.itertuples()
    ]
    integer = rows["dtype"].str.startswith("qasymm8").any()
    panels.rows_panel(speed, labels, "GFLOPS" + " (8-bit: GOPS)" * bool(integer), NOTE_PT)
    panels.rows_panel(ratio, [""] * len(rows), "B's speed ÷ A's speed")
    speed.set_ylabel("M×N×K" + ", f32" * (not typed), fontsize=TEXT_PT)
    if rows.empty:
        for ax in (speed, ratio):
            panels.say_empty(ax, "No shape has a time on both")
    else:
        _draw(speed, ratio, rows)
    return [speed, ratio]


def drawn_rows(table: pd.DataFrame) -> pd.DataFrame:
    """From the top of the picture down."""
    rows = table.dropna(subset="speedup").sort_values("speedup", ascending=False, kind="stable")
    half = _MOST_ROWS // 2
    return rows if len(rows) <= _MOST_ROWS else pd.concat([rows.head(half), rows.tail(half)])


def comparison_size(table: pd.DataFrame) -> tuple[float, float]:
    return 7.8, 3.1 + 0.155 * max(len(drawn_rows(table)), 9)


def comparison_summary(table: pd.DataFrame) -> list[str]:
    rows = table.dropna(subset="speedup")
    if rows.empty:
        return ["No shape has a time on both sides, so there is nothing to compare."]
    found = rows["outcome"].value_counts()
    mean = geometric_mean(rows["speedup"].mask(rows["tie"], 1))
    noisy = f", and too noisy to tell on {found[NOISY]}" if NOISY in found else ""
    lines = [
        f"B runs at {number(mean)}× A's speed (geometric mean, with noise counted as no change). "
        f"B is faster on {counted(found.get(FASTER, 0), 'shape')} and A on {found.get(SLOWER, 0)}. "
        f"They are the same on {found.get(SAME, 0)}{noisy}."
    ]
    if len(choice := table[table["shared_configs"] > 1]):
        on_b, on_a = (geometric_mean(choice[name]) for name in ("a_best_on_b", "b_best_on_a"))
        lines.append(
            f"Does tuning carry over? A's winners take {on_b:.2f}× the best time on B, "
            f"and B's take {on_a:.2f}× on A."
        )
    return lines


def coverage(table: pd.DataFrame) -> list[str]:
    """What the two have in common, what only one has, and what else sets them apart."""
    held, both, first = table["held_by"], table[table["held_by"] == "both"], table.iloc[0]
    shared = both["shared_configs"].sum()
    lines = [
        f"Shapes: {len(both):,} in common, {(held == 'a').sum():,} only in A, "
        f"{(held == 'b').sum():,} only in B.",
        f"Configs timed on the common shapes: {shared:,} in common, "
        f"{both['a_configs'].sum() - shared:,} only in A, "
        f"{both['b_configs'].sum() - shared:,} only in B.",
    ]
    reasons = both.loc[both["reason"] != "", "reason"].value_counts()
    lines += [f"{n:,} of the common shapes are not compared: {why}." for why, n in reasons.items()]
    if changed := both["changed_kernels"].sum():
        lines.append(f"The kernel or its launch differs at {changed:,} of the common measurements.")
    if first["a_protocol"] != first["b_protocol"]:
        protocols = f"A by {first['a_protocol'] or '?'}, B by {first['b_protocol'] or '?'}"
        lines.append(f"They were timed by different protocols: {protocols}.")
    return lines


def _side(first: pd.Series, side: str, name: str) -> str:
    device, driver, target, release = (
        first[f"{side}_{part}"] for part in ("device", "driver", "target", "release")
    )
    rules = f"; ACL {release} for a {gpu_name(target)}" if target and first["by"] == "acl" else ""
    # A driver's name is long, so it is here only if it is what tells the sides apart.
    apart = first["a_device"] == first["b_device"] and first["a_driver"] != first["b_driver"]
    device = f"{name}, on {device}" if name else device
    return f"{side.upper()}: {device}{f', driver {driver}' if apart else ''}{rules}"


def _warning(first: pd.Series, rows: pd.DataFrame) -> str:
    others = [side.upper() for side in "ab" if "Mali-" not in first[f"{side}_device"]]
    notes = [f"Not a Mali: the times of {' and '.join(others)} say nothing about one"] * bool(
        others
    )
    for side in "ab":
        if emulated := emulated_in(rows[f"{side}_emulated"]):
            notes.append(f"* {side.upper()} emulated {', '.join(emulated)}")
    return "; ".join(notes)


def _draw(speed: Axes, ratio: Axes, rows: pd.DataFrame) -> None:
    y, gains = np.arange(len(rows)), rows["speedup"].to_numpy()
    speed.hlines(y, rows["a_gflops"], rows["b_gflops"], color=GREY, linewidth=0.7)
    for side, style in _STYLES.items():
        dot_pt = 6 if side == "a" else 4  # A shows around B where they coincide
        speed.plot(rows[f"{side}_gflops"], y, linestyle="", markersize=dot_pt, **style)  # type: ignore[arg-type]
    colours = np.where(rows["tie"], GREY, np.where(gains > 1, ORANGE, BLUE))
    ratio.barh(y, gains - 1, 0.7, left=1, color=colours)
    ratio.axvline(1, color=GREY, linewidth=1)
    for place, gain in enumerate(gains):
        ratio.annotate(
            f"{number(gain)}×", (max(gain, 1), place), (3, 0), textcoords="offset points",
            va="center", fontsize=NOTE_PT - 0.5,
        )  # fmt: skip
    for ax in (speed, ratio):
        ax.set_xscale("log")
    low, high = min(gains.min(), 0.9), max(gains.max(), 1.1)
    ratio.set_xlim(low / (high / low) ** 0.03, high * (high / low) ** 0.22)
    for ax in (speed, ratio):
        low, high = ax.get_xlim()
        steps = (1,) if high / low > 100 else (1, 2, 5)
        ax.xaxis.set_major_locator(LogLocator(subs=steps) if high / low > 3 else AutoLocator())
        ax.xaxis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:,.6g}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
