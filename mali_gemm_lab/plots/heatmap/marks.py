"""What is drawn over a heatmap's colours. Each function returns its entries for the legend."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from matplotlib import patheffects
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle

from mali_gemm_lab.analysis.statistics import geometric_mean
from mali_gemm_lab.core.wording import number
from mali_gemm_lab.plots.common.colours import ACCENT, GREY
from mali_gemm_lab.plots.heatmap import compiler_wording, wording
from mali_gemm_lab.plots.heatmap.cells import Cells
from mali_gemm_lab.plots.heatmap.colour_scale import ink_on
from mali_gemm_lab.plots.heatmap.compiler_cells import CompiledCells, by_figure
from mali_gemm_lab.plots.heatmap.shared_cells import Halves

_SMALLEST_TEXT_PT = 5.0
_MOST_RULED_CELLS = 400
_CORNERS = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


def shade_states(ax: Axes, cells: Cells) -> list[Artist]:
    """Cells with no comparable value get a pattern, so that none can pass for a slow one."""
    page = ax.get_facecolor()
    failure = "failed, or too slow to build" if by_figure(cells) else "failed"
    styles = {
        "partial": ("some problems only", to_rgba(page, 0.72), GREY, ".."),
        "refused": ("refused", to_rgba(GREY, 0.2), GREY, "///"),
        "failed": (failure, to_rgba(ACCENT, 0.15), ACCENT, "xxx"),
    }
    entries: list[Artist] = []
    for state, (label, face, edge, hatch) in styles.items():
        found = cells.table.index[cells.table["state"] == state]
        if len(found):
            squares = list(_centres(cells, found)[:, None, :] + _CORNERS)
            ax.add_collection(
                PolyCollection(
                    squares, facecolor=face, edgecolor=edge, hatch=hatch, linewidth=0, gid=state
                )
            )
            entries.append(Patch(facecolor=face, edgecolor=edge, hatch=hatch, label=label))
    if len(blank := cells.table.index[cells.table["state"] == "unmeasured"]):
        if len(cells.table) <= _MOST_RULED_CELLS:
            squares = list(_centres(cells, blank)[:, None, :] + _CORNERS)
            ax.add_collection(
                PolyCollection(squares, facecolor="none", edgecolor=GREY, linewidth=0.3)
            )
        label = "no figures" if by_figure(cells) else "not measured"
        entries.append(Patch(facecolor=page, edgecolor=GREY, label=label))
    return entries


def split_cells(
    ax: Axes,
    cells: Cells,
    shared: Mapping[int, Halves],
    image: AxesImage,
    cell_pt: tuple[float, float],
) -> None:
    """The choice's own figure on the left, and the other config's on the right."""
    name = "ACL" if cells.rules == "ACL" else "chosen"
    size = min(9, cell_pt[0] / 2 / 4.2, cell_pt[1] / 2.5)
    for (x, y), halves in zip(_centres(cells, shared), shared.values(), strict=True):
        for start, label, (value, figure) in (
            (-0.5, name, halves.chosen),
            (0, "other", halves.other),
        ):
            known = np.isfinite(value)
            colour = image.to_rgba(np.array(value)) if known else ax.get_facecolor()
            ax.add_patch(Rectangle((x + start, y - 0.5), 0.5, 1, facecolor=colour, gid="half"))
            text = f"{label}\n{figure}"
            if size >= _SMALLEST_TEXT_PT:
                ax.text(
                    x + start + 0.25, y, text, ha="center", va="center", fontsize=size,
                    color=ink_on(colour), linespacing=1, in_layout=False, gid="value",
                )  # fmt: skip


def outline_choices(
    ax: Axes, cells: Cells, shared: Mapping[int, Halves], cell_pt: tuple[float, float]
) -> list[Artist]:
    counts = cells.choices.loc[cells.choices["cell"] >= 0, "cell"].value_counts()
    width = float(np.clip(min(cell_pt) / 10, 1, 2.5))
    # A compiler's borders take the cell's edge, so the outline moves in.
    dx, dy = (min(1.6 * width / side, 0.2) * isinstance(cells, CompiledCells) for side in cell_pt)
    for (x, y), (cell, count) in zip(_centres(cells, counts.index), counts.items(), strict=True):
        ax.add_patch(
            Rectangle(
                (x - 0.5 + dx, y - 0.5 + dy), 1 - (cell in shared) / 2 - 2 * dx, 1 - 2 * dy,
                fill=False, edgecolor=ACCENT, linewidth=width,
                path_effects=_halo(width + 2), clip_on=False, zorder=4, gid="choice",
            )
        )  # fmt: skip
        if len(cells.choices) > 1 and cell_pt[0] >= 40 and cell_pt[1] >= 32:
            ax.annotate(
                f"{count} of {len(cells.choices)}", (x - 0.5, y + 0.5), (2, -2),
                textcoords="offset points", ha="left", va="top", fontsize=6.5, color="white",
                bbox={"facecolor": ACCENT, "linewidth": 0, "pad": 1}, zorder=5,
            )  # fmt: skip
    label = f"{cells.rules}'s choice"
    return [Patch(fill=False, edgecolor=ACCENT, linewidth=2, label=label)] if len(counts) else []


def draw_borders(ax: Axes, cells: Cells, cell_pt: tuple[float, float]) -> list[Artist]:
    """A line wherever two neighbouring problems get different choices."""
    letters = wording.regions(cells)[0].reindex(cells.table.index)
    grid = pd.factorize(letters)[0].reshape(len(cells.ys), len(cells.xs))

    def differ(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.argwhere((a != b) & (a >= 0) & (b >= 0))

    lines = [[(j + 0.5, i - 0.5), (j + 0.5, i + 0.5)] for i, j in differ(grid[:, :-1], grid[:, 1:])]
    lines += [[(j - 0.5, i + 0.5), (j + 0.5, i + 0.5)] for i, j in differ(grid[:-1], grid[1:])]
    if not lines:
        return []
    width = float(np.clip(min(cell_pt) / 10, 0.7, 2))
    for colour, extra, gid in (("white", width * 0.8, None), (ACCENT, 0, "borders")):
        ax.add_collection(
            LineCollection(
                lines, colors=colour, linewidths=width + extra, capstyle="projecting", gid=gid
            )
        )
    return [Line2D([], [], color=ACCENT, linewidth=2, label=f"{cells.rules}'s choice changes")]


def mark_best(
    ax: Axes, cells: Cells, shared: Mapping[int, Halves], cell_pt: tuple[float, float]
) -> list[Artist]:
    if cells.best is None:
        return []
    [(x, y)] = _centres(cells, [cells.best])
    size = float(np.clip(min(cell_pt) / 2.6, 8, 13))
    # In the corner, clear of the figure, unless the cell is too small for that.
    dx, dy = (max(0.5 - 0.7 * size / side, 0) for side in cell_pt)
    if cells.best in shared and not shared[cells.best].other_is_best:
        dx -= 0.5
    style = {"marker": "*", "color": "white", "markeredgecolor": "black", "linestyle": ""}
    ax.plot(x + dx, y + dy, markersize=size, markeredgewidth=0.7, zorder=6, gid="best", **style)  # type: ignore[arg-type]
    return [Line2D([], [], markersize=10, markeredgewidth=0.7, label="best cell", **style)]  # type: ignore[arg-type]


def write_values(
    ax: Axes,
    cells: Cells,
    shared: Mapping[int, Halves],
    image: AxesImage,
    cell_pt: tuple[float, float],
) -> None:
    """Each cell's figure if they all fit; failing that, a letter in each region of a map."""
    if cell_pt[0] >= 2 * _SMALLEST_TEXT_PT and cell_pt[1] >= 1.3 * _SMALLEST_TEXT_PT:
        texts = {cell: text for cell, text in _cell_texts(cells).items() if cell not in shared}
        lines = [text.split("\n") for text in texts.values()]
        longest = max([1, *(len(line) for text in lines for line in text)])
        tallest = max(map(len, lines), default=1)
        size = min(9.5, cell_pt[0] / (0.7 * longest), cell_pt[1] / (1.35 * tallest))
        if size >= _SMALLEST_TEXT_PT:
            for cell, text in texts.items():
                _write(ax, cells, image, cell, text, size)
            return
    if cells.over_problems and not by_figure(cells):
        letters = wording.regions(cells)[0]
        for letter, members in letters.groupby(letters):
            centres = _centres(cells, members.index)
            middle = np.abs(centres - np.median(centres, axis=0)).sum(axis=1).argmin()
            _write(ax, cells, image, members.index[middle], str(letter), 8)


def _cell_texts(cells: Cells) -> dict[int, str]:
    if isinstance(cells, CompiledCells) and by_figure(cells):
        return compiler_wording.cell_texts(cells)
    emulated = set(cells.row_cells[cells.shown.index[cells.shown["emulated"] != ""]])
    texts = {}
    for cell, row in cells.table[cells.table["value"].notna()].iterrows():
        texts[cell] = number(row["value"]) + "*" * (cell in emulated)
        if row["state"] == "partial":
            texts[cell] += f"\n({row['problems']} of {row['expected']})"
    if cells.over_problems:
        shares = cells.choices.dropna(subset="share").groupby("cell")["share"].agg(geometric_mean)
        lettered = cells.choices["config"].nunique() > 1
        for cell, letter in wording.regions(cells)[0].items():
            note = [letter] * lettered + ([f"{shares[cell]:.0%}"] if cell in shares.index else [])
            texts[cell] = f"{texts.get(cell, '')}\n{' '.join(note)}".strip()
    return texts


def _write(ax: Axes, cells: Cells, image: AxesImage, cell: int, text: str, size: float) -> None:
    coloured = cells.table.at[cell, "state"] == "ok"
    behind = (
        image.cmap(image.norm(cells.table.at[cell, "value"])) if coloured else ax.get_facecolor()
    )
    [(x, y)] = _centres(cells, [cell])
    ax.text(
        x, y, text, ha="center", va="center", fontsize=size, color=ink_on(behind),
        bbox=None if coloured else {"facecolor": behind, "linewidth": 0, "pad": 1, "alpha": 0.85},
        in_layout=False, gid="value",
    )  # fmt: skip


def _centres(cells: Cells, numbers: Iterable[int]) -> np.ndarray:
    rows, columns = np.divmod(np.fromiter(numbers, int), len(cells.xs))
    return np.column_stack([columns, rows])


def _halo(width: float) -> list[patheffects.AbstractPathEffect]:
    return [patheffects.withStroke(linewidth=width, foreground="white")]
