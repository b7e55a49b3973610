"""Speed along one size, with the borders between ACL's choices."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from mali_gemm_lab.analysis.gain.gain import gain
from mali_gemm_lab.analysis.gain.sentences import in_a_word
from mali_gemm_lab.analysis.switches import regions_of
from mali_gemm_lab.analysis.thresholds import SIZES, check_size
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.families.support.descriptions import spelt_out
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.common.headings import TEXT_PT, write_caption
from mali_gemm_lab.plots.common.labels import axis_label, rate_unit

HEIGHTS = (2, 1)
_BORDER = {"color": "#666666", "linestyle": "--", "linewidth": 1}
_MOST_LABELS = 20
_KEY_LINES = 8


def thresholds(
    frame: pd.DataFrame,
    along: str = "m",
    target: str | None = None,
    axes: Sequence[Axes] | None = None,
    *,
    release: str | None = None,
) -> Sequence[Axes]:
    """Two Axes: the GFLOPS of ACL's choice and of the best, and below them their ratio.

    The frame's problems must differ only in `along`. They are spaced evenly, so that the two
    sides of a threshold can be told apart. A difference that may be noise is drawn as no gain.
    """
    return draw_thresholds(gain(frame, target, release=release).table, along, axes)


def draw_thresholds(
    layers: pd.DataFrame, along: str, axes: Sequence[Axes] | None
) -> Sequence[Axes]:
    check_size(along)
    if others := [f for f in PROBLEM_FIELDS if f != along and layers[f].nunique() > 1]:
        raise ValueError(
            f"the problems also differ in {', '.join(others)}: keep those that differ only in "
            f"{along}, or use lab.plots.heatmap for two sizes"
        )
    line = pd.concat(regions := regions_of(layers, along))
    first, sizes = line.iloc[0], line[along].to_numpy()
    speed, ratio = axes = gain_series.new_axes(8, 7, HEIGHTS) if axes is None else axes
    for ax in axes:
        ax.clear()
        gain_series.tidy_axes(ax)
        ax.set_xlim(-0.5, len(line) - 0.5)
        for region in regions[1:]:
            ax.axvline(region.index[0] - 0.5, gid="border", **_BORDER)  # type: ignore[arg-type]
    for start in (region.index[0] for region in regions[1:]):
        if sizes[start] == sizes[start - 1] + 1:
            speed.annotate(
                f"{along.upper()} > {sizes[start - 1]:,}", (start - 0.5, 0.9), (2, 0), rotation=90,
                xycoords=("data", "axes fraction"), textcoords="offset points", va="top",
                fontsize=8, color=_BORDER["color"], gid="threshold",
            )  # fmt: skip
    entries = _speeds(speed, line, regions)
    _ratios(ratio, line)
    key = _name_regions(speed, regions)
    step = -(-len(line) // (2 * _MOST_LABELS))
    speed.set_xticks(range(len(line)), [""] * len(line))
    ratio.set_xticks(range(0, len(line), step), list(map(str, sizes[::step])))
    ratio.tick_params("x", labelrotation=90 if len(line) > 15 else 0)
    ratio.set_xlabel(f"{axis_label(along)}, not to scale", fontsize=TEXT_PT)
    fixed = [f"{s.upper()}={first[s]}" for s in SIZES[:3] if s != along]
    fixed += [f"batch={first['batch']}"] * int(along != "batch" and first["batch"] > 1)
    if len(regions) > 1:
        entries.append(Line2D([], [], label="ACL's choice changes", **_BORDER))  # type: ignore[arg-type]
    subject = f"ACL's choice against the best: {', '.join(fixed)}, {first['dtype']}"
    gain_series.write_gain_heading(speed, line, subject, entries)
    write_caption(ratio, key)
    return axes


def _speeds(ax: Axes, line: pd.DataFrame, regions: list[pd.DataFrame]) -> list[Artist]:
    entries: list[Artist] = []
    for rank, one in enumerate(gain_series.series(line)):
        # ACL's line breaks at each border, where another kernel takes over.
        for part in regions if one.name == "heuristic" else [line]:
            [drawn] = ax.plot(
                part[f"{one.name}_gflops"], marker=one.marker, color=one.colour, label=one.label,
                markersize=5 + rank, zorder=5 - rank, gid=one.name,
            )  # fmt: skip
        entries.append(drawn)
    ax.set_ylim(0, 1.18 * np.nan_to_num(line["best_gflops"].max(), nan=1))
    ax.set_ylabel(rate_unit(line), fontsize=TEXT_PT)
    return entries


def _ratios(ax: Axes, line: pd.DataFrame) -> None:
    for one in reversed(gain_series.series(line)[1:]):
        ratios = (line["heuristic_us"] / line[f"{one.name}_us"]).dropna()
        ax.bar(ratios.index, ratios - 1, 0.62, bottom=1, color=one.colour, gid=one.name)
    if len(line) <= _MOST_LABELS:
        for place, (speedup, word) in enumerate(zip(line["speedup"], in_a_word(line), strict=True)):
            text = "–" if pd.isna(speedup) else word.replace(" ", "\n")
            ax.annotate(
                text, (place, speedup if speedup > 1 else 1), (0, 2), textcoords="offset points",
                ha="center", va="bottom", fontsize=8,
            )  # fmt: skip
    top = 1 + 1.25 * max(np.nan_to_num(line["speedup"].max()) - 1, 0.2)
    ax.set_ylim(1, top)
    ax.set_yticks([1, *(t for t in MaxNLocator(4).tick_values(1, top) if 1.01 < t <= top)])
    ax.set_ylabel("Best ÷ ACL's (×)", fontsize=TEXT_PT)


def _name_regions(ax: Axes, regions: list[pd.DataFrame]) -> list[str]:
    """Write a letter in each region, and return their key."""
    letters: dict[str, str] = {}
    for region in regions:
        configs = region["heuristic_config"]
        text = spelt_out(configs.iloc[-1]) or "ACL has no choice"
        text += " at the largest size" * (configs.nunique() > 1)
        rank = len(letters)
        letter = letters.setdefault(text, chr(ord("A") + rank % 26) + str(rank // 26 or ""))
        ax.text(
            float(np.mean(region.index)), 0.98, letter, transform=ax.get_xaxis_transform(),
            ha="center", va="top", fontweight="bold", fontsize=TEXT_PT,
        )  # fmt: skip
    key = [f"{letter}: {text}" for text, letter in letters.items()]
    rest = len(key) - _KEY_LINES
    return key[:_KEY_LINES] + [f"and {rest} more."] * (rest > 0)
