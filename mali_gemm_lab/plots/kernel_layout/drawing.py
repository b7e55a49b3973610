"""The picture of a kernel's insides: its operands, their packed forms, and the result's blocks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.bases.mmul import SIDE
from mali_gemm_lab.families.launches.packing import Packing
from mali_gemm_lab.plots.common.colours import ACCENT
from mali_gemm_lab.plots.common.lettering import moved, outline
from mali_gemm_lab.plots.common.new_figure import new_figure
from mali_gemm_lab.plots.kernel_layout.work_items import (
    PADDING,
    UNWRITTEN,
    KernelLayout,
    WorkItem,
    packed,
)

_HUES = np.array([to_rgb(c) for c in ("#56B4E9", "#E69F00", "#2DBE96", "#CC79A7", "#E0D030")])
_PALE, _PADDING_GREY, _WINDOW = 0.28, 0.85, "#0072B2"
_WIDTH, _TOP_HEIGHT, _PACKED_HEIGHT = 8.4, 3.9, 1.9
_MOST_NUMBERED = 64  # cells across the page
_MOST_NAMED_LINES = 12


def kernel_layout(
    problem: Problem,
    config: Config | str,
    cell: tuple[int, int] = (0, 0),
    figure: Figure | None = None,
) -> dict[str, Axes]:
    """Draw one of ACL's kernels on a small problem, cell by cell. Needs no device.

    The work-item that stores `cell`, a row and column of the result, is lit with all that it
    reads. Returns the Axes by name: `a`, `b`, `c` and, if they exist, `packed_a` and `packed_b`.
    """
    layout = KernelLayout(problem, config)
    if figure is None:
        figure = new_figure()
    return draw_kernel_layout(layout, layout.owner(*cell), figure)


def draw_kernel_layout(layout: KernelLayout, lit: WorkItem, figure: Figure) -> dict[str, Axes]:
    problem = layout.problem
    m, n, k = problem.m, problem.n, problem.k
    packings = {"a": (layout.lhs, m, lit.block_row), "b": (layout.rhs, n, lit.block_col)}
    below = [[f"packed_{name}"] * 3 for name, (packing, *_) in packings.items() if packing]
    heights = [_TOP_HEIGHT - 1.3, *[_PACKED_HEIGHT - 0.5] * len(below)]
    figure.set_size_inches(_WIDTH, _TOP_HEIGHT + _PACKED_HEIGHT * len(below))
    width = _extent(layout)[1]
    mosaic: Any = [["a", "b", "c"], *below]
    axes = figure.subplot_mosaic(mosaic, width_ratios=[k, n, width], height_ratios=heights)
    numbered = max(k + n + width, 3 * m, 3 * k) <= _MOST_NUMBERED
    _operands(axes, layout, lit, numbered)
    entries = _result(axes["c"], layout, lit)
    for name, (packing, lines, strip) in packings.items():
        if packing:
            entries |= _packed(axes[f"packed_{name}"], name.upper(), packing, lines, k, strip)
    figure.suptitle(f"{layout.config}\nM={m}, N={n}, K={k}, {problem.dtype}", fontsize=9.5)
    handles = [Patch(label=label, **style) for label, style in entries.items()]
    figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False, fontsize=8)
    return axes


def _operands(axes: dict[str, Axes], layout: KernelLayout, lit: WorkItem, numbered: bool) -> None:
    problem = layout.problem
    m, n, k = problem.m, problem.n, problem.k
    row_strips, col_strips = np.zeros(m, int), np.zeros(n, int)
    for item in (*layout.items, lit):
        row_strips[item.row : item.row + item.rows] = item.block_row
        col_strips[item.col : item.col + item.cols] = item.block_col
    # A partial first block still loads a whole block's lines.
    rows, cols = np.arange(m)[:, None] - lit.row, np.arange(n) - lit.col
    sides = {
        "a": (
            (m, k),
            row_strips[:, None],
            (rows >= 0) & (rows < layout.m0),
            "mk",
            problem.adj_lhs,
        ),
        "b": ((k, n), col_strips, (cols >= 0) & (cols < layout.n0), "kn", problem.adj_rhs),
    }
    for name, (shape, strips, read, labels, adjoint) in sides.items():
        colours = _colours(np.broadcast_to(strips, shape), np.broadcast_to(read, shape))
        places = np.arange(shape[0] * shape[1]).reshape(shape, order="F" if adjoint else "C")
        _cells(axes[name], colours, places if numbered else None)
        _frame(axes[name], name.upper() + ", stored transposed" * adjoint, shape, *labels)


def _extent(layout: KernelLayout) -> tuple[int, int]:
    """The result and, for MMUL, the lanes beyond its edges."""
    if not layout.mmul:
        return layout.problem.m, layout.problem.n
    last = layout.items[-1]
    return (last.block_row + 1) * layout.m0, (last.block_col + 1) * layout.n0


def _result(ax: Axes, layout: KernelLayout, lit: WorkItem) -> dict[str, dict[str, Any]]:
    m0, n0, extent = layout.m0, layout.n0, _extent(layout)
    styles: dict[str, dict[str, Any]] = {
        "lit work-item": {"fill": False, "edgecolor": ACCENT, "linewidth": 2.2},
        "partial block": {"fill": False, "edgecolor": "0.62", "linewidth": 0, "hatch": "////"},
        "stored twice": {"facecolor": "0.6", "linewidth": 0},
        "lane that only feeds others": {"fill": False, "edgecolor": "0.5", "linestyle": ":"},
        "MMUL window of 16 lanes": {"fill": False, "edgecolor": _WINDOW, "linewidth": 1.6},
    }
    used = {}

    def box(label: str, row: int, rows: int, col: int, cols: int) -> None:
        used[label] = styles[label]
        ax.add_artist(
            Rectangle((col - 0.5, row - 0.5), cols, rows, gid=label, clip_on=False, **styles[label])
        )

    stores = np.zeros((layout.problem.m, layout.problem.n), int)
    outlines, names = [], []
    for item in layout.items:
        row, rows, col, cols = item[4:]
        stores[row : row + rows, col : col + cols] += 1
        if rows:
            outlines.append(moved(Path.unit_rectangle(), (cols, rows), (col - 0.5, row - 0.5)))
        elif layout.mmul:
            row, rows, col, cols = item.block_row * m0, m0, item.block_col * n0, n0
            box("lane that only feeds others", row, rows, col, cols)
        if layout.is_partial(item):
            box("partial block", row, rows, col, cols)
        text = f"{item.x},{item.y}"
        size = min(max(extent) / 17, 1.5 * cols / len(text), 0.8 * rows)
        if size >= max(extent) / 32:
            names.append(
                moved(outline(text), (size, -size), (col + (cols - 1) / 2, row + (rows - 1) / 2))
            )
    if stores.max() > 1:
        used["stored twice"] = styles["stored twice"]
    _cells(ax, np.where(stores[..., None] > 1, 0.6, [0.93] * 3), None)
    ax.add_collection(PathCollection(outlines, facecolor="none", edgecolor="black", linewidth=0.8))
    ax.add_collection(PathCollection(names, facecolor="black", linewidth=0, zorder=3))
    if layout.mmul:
        top, left = lit.block_row // SIDE * SIDE * m0, lit.block_col // SIDE * SIDE * n0
        box("MMUL window of 16 lanes", top, SIDE * m0, left, SIDE * n0)
    box("lit work-item", *lit[4:])
    _frame(ax, "C, by work-item x,y", extent, "m", "n")
    return used


def _packed(
    ax: Axes, name: str, packing: Packing, lines: int, k: int, lit: int
) -> dict[str, dict[str, Any]]:
    """A packed row is folded, with a line for each step along K."""
    step = packing.strips * packing.width * packing.k0
    sources, strips = packed(packing, lines, k)
    steps = sources.shape[1] // step
    sources, strips = sources.reshape(-1, step), strips.reshape(-1, step)
    colours = _colours(strips, strips == lit)
    colours[sources == PADDING], colours[sources == UNWRITTEN] = _PADDING_GREY, 1
    legible = step <= _MOST_NUMBERED and len(sources) <= _MOST_NAMED_LINES
    _cells(ax, colours, sources if legible else None)
    title = f"Packed {name}, in memory order: a line for each step along K"
    _frame(ax, title, sources.shape, "", "")
    ax.set_aspect("equal" if legible else "auto")
    ticks = range(0, len(sources), -(-len(sources) // _MOST_NAMED_LINES))
    ax.set_yticks(ticks, [f"row {i // steps}, k={i % steps * packing.k0}" for i in ticks])
    ax.hlines(np.arange(steps, len(sources), steps) - 0.5, -0.5, step - 0.5, "black", linewidth=0.8)
    styles = {
        PADDING: ("padding", {"facecolor": str(_PADDING_GREY)}),
        UNWRITTEN: ("never written", {"facecolor": "white", "edgecolor": "0.6"}),
    }
    return dict(entry for value, entry in styles.items() if (sources == value).any())


def _colours(strips: np.ndarray, lit: np.ndarray) -> np.ndarray:
    return 1 - (1 - _HUES[strips % len(_HUES)]) * np.where(lit, 1, _PALE)[..., None]


def _cells(ax: Axes, colours: np.ndarray, numbers: np.ndarray | None) -> None:
    ys, xs = (np.arange(count + 1) - 0.5 for count in colours.shape[:2])
    ruled = max(colours.shape) <= 2 * _MOST_NUMBERED
    ax.pcolormesh(xs, ys, colours, edgecolor="white", linewidth=0.4 * ruled, zorder=0)
    if numbers is not None:
        size = 0.56 if numbers.max() < 100 else 0.45
        paths = [
            moved(outline(str(number)), (size, -size), (col, row))
            for (row, col), number in np.ndenumerate(numbers)
            if number >= 0
        ]
        ax.add_collection(PathCollection(paths, facecolor="black", linewidth=0), autolim=False)


def _frame(ax: Axes, title: str, shape: tuple[int, ...], up: str, across: str) -> None:
    ax.set(xlim=(-0.5, shape[1] - 0.5), ylim=(shape[0] - 0.5, -0.5), aspect=1, anchor="N")
    ax.set_title(title, fontsize=9)
    ax.tick_params(labelsize=7, length=2)
    ax.spines[:].set_color("0.6")
    for axis, label in ((ax.yaxis, up), (ax.xaxis, across)):
        axis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 4, 8], min_n_ticks=1))
        axis.set_label_text(label, fontsize=8)
