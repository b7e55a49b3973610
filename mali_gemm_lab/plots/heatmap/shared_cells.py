"""The cells that hold the choice and another config as well. They are drawn in two halves."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.statistics import geometric_mean
from mali_gemm_lab.core.wording import number
from mali_gemm_lab.plots.heatmap.cells import Cells
from mali_gemm_lab.plots.heatmap.compiler_cells import CompiledCells, by_figure
from mali_gemm_lab.plots.heatmap.compiler_wording import span_text


class Half(NamedTuple):
    value: float  # NaN if it is unknown
    text: str


class Halves(NamedTuple):
    chosen: Half
    other: Half
    other_is_best: bool = True


def shared_cells(cells: Cells) -> dict[int, Halves]:
    """On a map of problems there are none, as each cell gives the choice's share there."""
    if cells.over_problems:
        return {}
    found = {}
    for cell, choices in cells.choices[cells.choices["cell"] >= 0].groupby("cell"):
        if isinstance(cells, CompiledCells) and by_figure(cells):
            found[cell] = _of_figures(cells, cell, choices)
        else:
            found[cell] = _of_times(cells, cell, choices)
    return {cell: halves for cell, halves in found.items() if halves}


def _of_times(cells: Cells, cell: int, choices: pd.DataFrame) -> Halves | None:
    def half(value: float, rows: pd.DataFrame) -> Half:
        return Half(value, number(value) + "*" * bool(rows["emulated"].any()))

    rows, own = cells.rows_in(cell), choices["value"].dropna()
    chosen, shown = (rows[rows.index.isin(at)] for at in (choices["row"], cells.shown.index))
    left = half(geometric_mean(own), chosen) if len(own) else Half(np.nan, "–")
    if len(shown) and not shown.index.equals(chosen.index):
        return Halves(left, half(cells.table.at[cell, "value"], shown))
    others = rows[rows["status"] == "ok"].drop(chosen.index).head(1)
    if len(others) and len(cells.choices) == 1:
        return Halves(left, half(others[cells.value].iloc[0], others), other_is_best=False)
    return None


def _of_figures(cells: CompiledCells, cell: int, choices: pd.DataFrame) -> Halves | None:
    def half(kernels: pd.DataFrame) -> Half:
        figures = kernels[cells.value]
        return Half(
            figures.max(), span_text(figures.min(), figures.max(), kernels["emulated"].any())
        )

    kernels = cells.kernels[cells.kernels["cell"] == cell].dropna(subset=cells.value)
    others = kernels[~kernels["config"].isin(choices["config"])]
    return Halves(half(cells.chosen.loc[choices.index]), half(others)) if len(others) else None
