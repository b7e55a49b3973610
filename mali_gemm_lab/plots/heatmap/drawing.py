"""The heatmap: colours, axes and the text around them."""

import math
import re
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm, Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.plots.heatmap import compiler_wording, marks, wording
from mali_gemm_lab.plots.heatmap.cells import Cells, lower_is_better
from mali_gemm_lab.plots.heatmap.compiler_cells import CompiledCells, by_figure, heatmap_cells
from mali_gemm_lab.plots.heatmap.occupancy import draw_fronts

_TITLE_PT, _TICK_PT, _NOTE_PT = 10.5, 9, 8
_CHARACTER_WIDTH = 0.56  # of the font's size, on average
_LOG_SCALE_FROM = 50  # the ratio of the largest value to the smallest
_FULL_SCALES = {"registers": 64}


def heatmap(
    frame: pd.DataFrame,
    x: str,
    y: str,
    value: str = "gflops",
    target: str | None = None,
    heuristic: Heuristic | None = None,
    ax: Axes | None = None,
    *,
    release: str | None = None,
    stats: pd.DataFrame | bool | None = None,
) -> Axes:
    """Colour each cell by `value` in its fastest checked row, and mark the choice and the best.

    `x` and `y` are parameters (`n0`, `m0`) or fields of the problem (`n`, `m`). Problems that
    share a cell are averaged geometrically. `target` and `release` default to the frame's, and
    `heuristic` takes the place of ACL's rules. A given `ax` is cleared first; its figure should
    have `layout="constrained"`, which makes room for the caption.

    `stats` adds the borders of half occupancy and of spills, and lets `value` be a compiler's
    figure, such as `registers`. It is a frame from `lab.compile_stats`, or True for the figures
    that are cached or recorded for the target. Such a frame can also be drawn alone, as `frame`.
    """
    cells = heatmap_cells(frame, x, y, value, target, heuristic, release=release, stats=stats)
    return draw(cells, ax)


def draw(cells: Cells, ax: Axes | None = None) -> Axes:
    """Draw what `heatmap_cells` returned."""
    words: Any = compiler_wording if isinstance(cells, CompiledCells) else wording
    caption = words.caption(cells)
    if ax is None:
        from matplotlib import pyplot  # only here: callers with their own Axes need no backend

        width = float(np.clip(3 + 0.55 * len(cells.xs), 7.5, 12))
        height = float(np.clip(2.4 + 0.42 * len(cells.ys), 4.8, 9)) + 0.16 * len(caption)
        _, ax = pyplot.subplots(figsize=(width, height), layout="constrained")
    ax.clear()
    width_pt, height_pt = _room_pt(ax)
    heading = wrapped(words.title(cells), width_pt, _TITLE_PT)
    warning = wrapped([words.warning(cells)], width_pt, _NOTE_PT * 1.1)
    caption = wrapped(caption, width_pt, _NOTE_PT, indent=" " * 8)
    around_pt = 70 + 14 * len(heading) + 11 * (len(warning) + len(caption))
    cell_pt = (max(width_pt - 40, 1) / len(cells.xs), max(height_pt - around_pt, 1) / len(cells.ys))

    image = _colours(ax, cells)
    mark_choices = marks.draw_borders if cells.over_problems else marks.outline_choices
    entries = [
        *mark_choices(ax, cells, cell_pt),
        *(draw_fronts(ax, cells, cell_pt) if isinstance(cells, CompiledCells) else []),
        *marks.mark_best(ax, cells, cell_pt),
        *marks.shade_states(ax, cells),
    ]
    marks.write_values(ax, cells, image, cell_pt)
    _label(ax.xaxis, cells.x, cells.xs, cell_pt[0])
    _label(ax.yaxis, cells.y, cells.ys, cell_pt[1])
    ax.set(xlim=(-0.5, len(cells.xs) - 0.5), ylim=(-0.5, len(cells.ys) - 0.5))
    ax.grid(False)
    write_above(ax, heading, warning, entries, width_pt)
    write_caption(ax, caption)
    return ax


def write_heading(
    ax: Axes, title: list[str], warning: str, entries: list[Artist], labels_pt: float = 0
) -> None:
    """A heatmap's title, warning and legend, over any plot. Long labels take `labels_pt` more."""
    width_pt = max(_room_pt(ax)[0] - labels_pt, 100)
    warnings = wrapped([warning], width_pt, _NOTE_PT * 1.1)
    write_above(ax, wrapped(title, width_pt, _TITLE_PT), warnings, entries, width_pt)


def write_caption(ax: Axes, lines: list[str]) -> None:
    ax.annotate(
        "\n".join(lines), (0, 0), (0, -7), xycoords=("axes fraction", ax.xaxis.label),
        textcoords="offset points", va="top", fontsize=_NOTE_PT, linespacing=1.35,
        parse_math=False, annotation_clip=False, gid="caption",
    )  # fmt: skip


def _room_pt(ax: Axes) -> tuple[float, float]:
    """The space for the plot and its text. It must not depend on the layout of an earlier draw."""
    place = ax.get_subplotspec()
    page = ax.figure.bbox
    if place is None:
        share = np.array(ax.get_position().size)
    else:
        rows, columns = place.get_gridspec().get_geometry()
        share = np.array([len(place.colspan) / columns, len(place.rowspan) / rows])
    width, height = share * page.size * 72 / ax.figure.dpi
    return max(width - 75, 100), height


def wrapped(lines: Iterable[str], width_pt: float, size_pt: float, indent: str = "") -> list[str]:
    """A config has no spaces, so lines may also break after a comma."""
    wrapper = textwrap.TextWrapper(int(width_pt / (size_pt * _CHARACTER_WIDTH)))
    wrapper.wordsep_re = re.compile(r"(\s+|(?<=,)(?=[a-z]))")
    wrapper.subsequent_indent = indent
    return [part for line in lines for part in wrapper.wrap(line)]


def _colours(ax: Axes, cells: Cells) -> AxesImage:
    table = cells.table
    comparable = table.loc[table["state"] == "ok", "value"].dropna()
    values = comparable if len(comparable) else table["value"].dropna()
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    logarithmic = low > 0 and high / low >= _LOG_SCALE_FROM
    lower_better = lower_is_better(cells.value)
    colours = "viridis_r" if lower_better else "viridis"  # bright is always good
    if by_figure(cells):  # other colours, since a figure is neither good nor bad
        colours, logarithmic = "cividis", False
        low, high = 0, max(high, _FULL_SCALES.get(cells.value, 1))
    image = ax.imshow(
        table["value"].to_numpy(dtype=float).reshape(len(cells.ys), len(cells.xs)),
        cmap=colours,
        norm=(LogNorm if logarithmic else Normalize)(low, high),
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    if len(values):
        # A child of `ax` goes when that is cleared, and takes no space from its neighbours.
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.025, 0, 0.035, 1)))
        label = wording.scale_label(cells) + (", lower is better" if lower_better else "")
        bar.set_label(label, fontsize=_TICK_PT, parse_math=False)
        bar.ax.tick_params(labelsize=_NOTE_PT)
        if logarithmic:
            bar.locator = LogLocator(subs=(1, 2, 5) if high / low < 1e4 else (1,))
            bar.ax.yaxis.set_minor_locator(NullLocator())
        bar.formatter = FuncFormatter(lambda tick, _: f"{tick:,.10g}")
    return image


def _label(axis: Axis, name: str, values: list[Any], cell_pt: float) -> None:
    labels = [wording.tick_label(value) for value in values]
    longest_pt = max(map(len, labels)) * _TICK_PT * 0.7
    slanted = axis.axis_name == "x" and longest_pt > cell_pt  # type: ignore[attr-defined]
    step = math.ceil(_TICK_PT * 1.7 / cell_pt)
    style: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    )
    axis.set_ticks(
        range(0, len(labels), step), labels[::step], fontsize=_TICK_PT, parse_math=False, **style
    )
    axis.set_minor_locator(NullLocator())
    axis.set_label_text(wording.axis_label(name), fontsize=_TICK_PT, parse_math=False)


def write_above(
    ax: Axes, heading: list[str], warning: list[str], entries: list[Artist], width_pt: float
) -> None:
    """From the plot upwards: the legend, the warning and the title."""
    height_pt = 6.0
    if entries:
        needed_pt = sum(28 + len(str(e.get_label())) * _NOTE_PT * _CHARACTER_WIDTH for e in entries)
        lines = math.ceil(needed_pt / (width_pt - 30))
        legend = ax.legend(
            handles=entries, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False,
            ncols=math.ceil(len(entries) / lines), fontsize=_NOTE_PT, borderaxespad=0.3,
            handlelength=1.5, handleheight=1.1, handletextpad=0.5, columnspacing=1.2,
        )  # fmt: skip
        for text in legend.get_texts():
            text.set_parse_math(False)
        height_pt += 3 + 14 * lines
    if warning:
        ax.annotate(
            "\n".join(warning), (0.5, 1), (0, height_pt), xycoords="axes fraction",
            textcoords="offset points", ha="center", va="bottom", fontsize=_NOTE_PT,
            fontweight="bold", color="black", parse_math=False, gid="warning",
            bbox={"boxstyle": "round,pad=0.3", "facecolor": "#FFE1A8", "linewidth": 0},
        )  # fmt: skip
        height_pt += 10 + 10 * len(warning)
    ax.set_title("\n".join(heading), fontsize=_TITLE_PT, y=1, pad=height_pt, parse_math=False)
