"""The lines on a heatmap beyond which kernels halve their occupancy, or spill registers."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import patheffects
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.markers import CARETDOWNBASE, CARETLEFTBASE, CARETRIGHTBASE, CARETUPBASE
from matplotlib.transforms import offset_copy

from mali_gemm_lab.plots.heatmap.compiler_cells import CompiledCells


class _Limit(NamedTuple):
    figure: str
    label: str
    colour: str
    dashes: Any
    arrows: tuple[float, ...]  # places along a cell's edge, which both lines may run along


_LIMITS = (
    _Limit(
        "occupancy",
        "where the arrows point: over 32 registers, so half the threads run",
        "white",
        "solid",
        (-0.3, 0.3),
    ),
    _Limit(
        "spills",
        "where the arrows point: registers spill to memory",
        "#FF9BE0",
        (0, (2, 1.4)),
        (-0.12, 0.12),
    ),
)
_ARROWS: dict[tuple[int, int], Any] = {
    (1, 0): CARETRIGHTBASE, (-1, 0): CARETLEFTBASE, (0, 1): CARETUPBASE, (0, -1): CARETDOWNBASE,
}  # fmt: skip


def draw_register_limits(
    ax: Axes, cells: CompiledCells, cell_pt: tuple[float, float]
) -> list[Artist]:
    """Draw between neighbours that both have figures. Returns the legend's entries."""
    width = float(np.clip(min(cell_pt) / 12, 0.8, 2))
    # On a map of shapes, the choice's own borders run along the same edges.
    shift = 1.8 * width * cells.over_problems
    place = offset_copy(ax.transData, ax.get_figure(), shift, shift, "points")  # type: ignore[arg-type]
    entries: list[Artist] = []
    for rank, limit in enumerate(_LIMITS):
        sides = cells.sides(limit.figure).to_numpy().reshape(len(cells.ys), len(cells.xs))
        arrow: dict[str, Any] = {"markerfacecolor": limit.colour, "markeredgecolor": "black"}
        arrow["markeredgewidth"] = 0.6
        lines = []
        for (dx, dy), marker in _ARROWS.items():
            middles, along = _edges(sides, dx, dy), np.abs([dy, dx])
            lines += [[middle - along / 2, middle + along / 2] for middle in middles]
            if len(middles):
                arrows = np.concatenate([middles + along * share for share in limit.arrows])
                ax.plot(
                    *arrows.T, linestyle="", marker=marker, markersize=5.2 * width, zorder=4.5,
                    transform=place, gid=f"{limit.figure} side", **arrow,
                )  # fmt: skip
        if not lines:
            continue
        edging = {"colors": "black", "linewidths": width + 1.4, "capstyle": "projecting"}
        line = {"colors": limit.colour, "linewidths": width, "linestyles": [limit.dashes]}
        styles: list[dict[str, Any]] = [
            edging | {"zorder": 4.6},
            line | {"zorder": 4.7 + rank / 10, "gid": limit.figure},
        ]
        for style in styles:
            ax.add_collection(LineCollection(lines, transform=place, **style), autolim=False)
        entries.append(
            Line2D(
                [], [], color=limit.colour, linewidth=2, linestyle=limit.dashes, label=limit.label,
                marker=_ARROWS[0, 1], markersize=6, **arrow,
                path_effects=[patheffects.withStroke(linewidth=3, foreground="black")],
            )
        )  # fmt: skip
    return entries


def _edges(sides: np.ndarray, dx: int, dy: int) -> np.ndarray:
    """The middle of each edge at which a step of (dx, dy) leads from side 0 to side 1."""
    height, width = sides.shape
    ahead = np.pad(sides, 1, constant_values=np.nan)[1 + dy :, 1 + dx :][:height, :width]
    return np.argwhere((sides == 0) & (ahead == 1))[:, ::-1] + (dx / 2, dy / 2)
