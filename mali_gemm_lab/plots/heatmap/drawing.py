"""The heatmap: colours, axes and the text around them."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LogNorm
from matplotlib.image import AxesImage
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.plots.common.headings import (
    NOTE_PT,
    TEXT_PT,
    TITLE_PT,
    room_pt,
    wrapped,
    write_above,
    write_caption,
)
from mali_gemm_lab.plots.common.labels import axis_label
from mali_gemm_lab.plots.common.new_figure import new_figure
from mali_gemm_lab.plots.heatmap import compiler_wording, marks, wording
from mali_gemm_lab.plots.heatmap.cells import Cells
from mali_gemm_lab.plots.heatmap.colour_scale import colour_scale, lower_is_better
from mali_gemm_lab.plots.heatmap.compiler_cells import CompiledCells, by_figure, heatmap_cells
from mali_gemm_lab.plots.heatmap.occupancy import draw_register_limits
from mali_gemm_lab.plots.heatmap.shared_cells import shared_cells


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

    The outline holds the choice's own figure. If another config shares its cell, the cell is split.
    `x` and `y` are parameters (`n0`, `m0`) or fields of the problem (`n`, `m`). Problems that
    share a cell are averaged geometrically. `target` and `release` default to the frame's, and
    `heuristic` takes the place of ACL's rules. A given `ax` is cleared first; its figure should
    have `layout="constrained"`, which makes room for the caption.

    `stats` adds the borders of half occupancy and of spills, and lets `value` be a compiler's
    figure, such as `registers`. It is a frame from `lab.compile_stats`, or True for the figures
    that are cached or recorded for the target. Such a frame can also be drawn alone, as `frame`.
    """
    cells = heatmap_cells(frame, x, y, value, target, heuristic, release=release, stats=stats)
    return draw_heatmap(cells, ax)


def draw_heatmap(cells: Cells, ax: Axes | None = None) -> Axes:
    """Draw what `heatmap_cells` returned."""
    words: Any = compiler_wording if isinstance(cells, CompiledCells) else wording
    caption = words.caption(cells)
    if ax is None:
        width = float(np.clip(3 + 0.55 * len(cells.xs), 7.5, 12))
        height = float(np.clip(2.4 + 0.42 * len(cells.ys), 4.8, 9)) + 0.16 * len(caption)
        ax = new_figure((width, height)).subplots()
    ax.clear()
    width_pt, height_pt = room_pt(ax)
    heading = wrapped(words.title(cells), width_pt, TITLE_PT)
    warning = wrapped([words.warning(cells)], width_pt, NOTE_PT * 1.1)
    caption = wrapped(caption, width_pt, NOTE_PT, indent=" " * 8)
    around_pt = 70 + 14 * len(heading) + 11 * (len(warning) + len(caption))
    cell_pt = (max(width_pt - 40, 1) / len(cells.xs), max(height_pt - around_pt, 1) / len(cells.ys))

    shared = shared_cells(cells)
    image = _colours(ax, cells, [half.value for both in shared.values() for half in both[:2]])
    states = marks.shade_states(ax, cells)
    marks.split_cells(ax, cells, shared, image, cell_pt)
    entries = [
        *(
            marks.draw_borders(ax, cells, cell_pt)
            if cells.over_problems
            else marks.outline_choices(ax, cells, shared, cell_pt)
        ),
        *(draw_register_limits(ax, cells, cell_pt) if isinstance(cells, CompiledCells) else []),
        *marks.mark_best(ax, cells, shared, cell_pt),
        *states,
    ]
    marks.write_values(ax, cells, shared, image, cell_pt)
    _label(ax.xaxis, cells.x, cells.xs, cell_pt[0])
    _label(ax.yaxis, cells.y, cells.ys, cell_pt[1])
    ax.set(xlim=(-0.5, len(cells.xs) - 0.5), ylim=(-0.5, len(cells.ys) - 0.5))
    ax.grid(False)
    write_above(ax, heading, warning, entries, width_pt)
    write_caption(ax, caption)
    return ax


def _colours(ax: Axes, cells: Cells, also: list[float]) -> AxesImage:
    table = cells.table
    comparable = table.loc[table["state"] == "ok", "value"].dropna()
    values = comparable if len(comparable) else table["value"].dropna()
    every = [*values, *filter(np.isfinite, also)]
    colours, norm = colour_scale(every, cells.value, by_figure(cells))
    lower_better = lower_is_better(cells.value)
    image = ax.imshow(
        table["value"].to_numpy(dtype=float).reshape(len(cells.ys), len(cells.xs)),
        cmap=colours,
        norm=norm,
        origin="lower",
        aspect="auto",
        interpolation="nearest",
    )
    if len(values):
        # A child of `ax` goes when that is cleared, and takes no space from its neighbours.
        bar = ax.figure.colorbar(image, cax=ax.inset_axes((1.025, 0, 0.035, 1)))
        label = wording.scale_label(cells) + (", lower is better" if lower_better else "")
        bar.set_label(label, fontsize=TEXT_PT, parse_math=False)
        bar.ax.tick_params(labelsize=NOTE_PT)
        if isinstance(norm, LogNorm):
            bar.locator = LogLocator(subs=(1, 2, 5) if max(every) / min(every) < 1e4 else (1,))
            bar.ax.yaxis.set_minor_locator(NullLocator())
        bar.formatter = FuncFormatter(lambda tick, _: f"{tick:,.10g}")
    return image


def _label(axis: Axis, name: str, values: list[Any], cell_pt: float) -> None:
    labels = [wording.tick_label(value) for value in values]
    longest_pt = max(map(len, labels)) * TEXT_PT * 0.7
    slanted = axis.axis_name == "x" and longest_pt > cell_pt  # type: ignore[attr-defined]
    step = math.ceil(TEXT_PT * 1.7 / cell_pt)
    style: dict[str, Any] = (
        {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    )
    axis.set_ticks(
        range(0, len(labels), step), labels[::step], fontsize=TEXT_PT, parse_math=False, **style
    )
    axis.set_minor_locator(NullLocator())
    axis.set_label_text(axis_label(name), fontsize=TEXT_PT, parse_math=False)
