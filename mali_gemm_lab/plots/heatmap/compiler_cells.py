"""A heatmap's cells with the figures of Mesa's compiler. Nothing here draws."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.schema import PLANNED_COLUMNS
from mali_gemm_lab.compiler.stats import FIGURES, NOT_RECORDED
from mali_gemm_lab.compiler.targets import mesa_target
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.targets import as_device_name
from mali_gemm_lab.plots.heatmap import compiler_figures
from mali_gemm_lab.plots.heatmap.cells import Cells, timed_cells


@dataclass(frozen=True, eq=False)
class CompiledCells(Cells):
    kernels: pd.DataFrame  # the figures and `cell` of each row that a cell shows
    chosen: pd.DataFrame  # the figures of each problem's choice
    built_for: str
    timed: bool  # whether the rows are results, and not figures alone

    def spans(self, figure: str) -> pd.DataFrame:
        """By cell, a figure's `min` and `max`. A cell in which a kernel lacks it has no row."""
        by_cell = self.kernels.groupby("cell")[figure]
        return by_cell.agg(["min", "max"])[by_cell.count() == by_cell.size()]

    def sides(self, figure: str) -> pd.Series:
        """By cell: 1 with half `occupancy` or with `spills`, 0 without, NaN if both or unknown."""
        spans = self.spans(figure)
        beyond = spans < 1 if figure == "occupancy" else spans > 0
        agreed = beyond.loc[beyond["min"] == beyond["max"], "min"]
        return agreed.astype(float).reindex(self.table.index)


def by_figure(cells: Cells) -> bool:
    """Whether the colours are a compiler's figure. A user's parameter may have such a name."""
    return isinstance(cells, CompiledCells) and cells.value in FIGURES


def heatmap_cells(
    frame: pd.DataFrame,
    x: str,
    y: str,
    value: str = "gflops",
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    release: str | None = None,
    stats: pd.DataFrame | bool | None = None,
) -> Cells:
    """The cells that `heatmap` draws for the same arguments."""
    if compiler_figures.is_stats(frame):
        if not (stats is None or isinstance(stats, bool) or stats is frame):
            raise ValueError("the frame has figures and no times: pass results, or leave out stats")
        return _figures_alone(frame, x, y, value, target, heuristic, release)
    if stats is None or stats is False:
        if value in FIGURES and value not in getattr(frame, "columns", ()):
            raise ValueError(
                f"{value} is a compiler's figure, which results lack: add stats=True, or pass "
                "the frame of lab.compile_stats as stats"
            )
        cells = timed_cells(frame, x, y, value, target, heuristic, release)
        return replace(cells, best=None) if cells.shows_merged_figure else cells

    measure = "gflops" if value in FIGURES else value
    return with_figures(timed_cells(frame, x, y, measure, target, heuristic, release), value, stats)


def with_figures(cells: Cells, value: str, stats: pd.DataFrame | bool = True) -> CompiledCells:
    """Add the compiler's figures to the cells of results. `value` may be one of them."""
    whose = cells.choices["target"].iloc[0]
    if stats is True:
        if not whose:
            raise ValueError("stats=True needs a target: pass one, such as target='g610'")
        built_for = mesa_target(whose)
        figures = compiler_figures.known_stats(_kernels_wanted(cells), built_for)
    else:
        figures = compiler_figures.checked(stats, whose)
        built_for = figures["target"].iloc[0]
        compiler_figures.check_overlap(figures, cells.rows)
    return _joined(
        replace(cells, value=value), _points_shown(cells), figures, built_for, timed=True
    )


def _points_shown(cells: Cells) -> pd.DataFrame:
    """The points behind the values and, in a cell with no result yet, those that are planned."""
    blank = cells.missing["cell"].map(cells.table["state"]) == "unmeasured"
    return _with_cells(cells, cells.shown.sort_index(), cells.missing[blank])


def _with_cells(cells: Cells, rows: pd.DataFrame, missing: pd.DataFrame) -> pd.DataFrame:
    parts = rows.assign(cell=cells.row_cells.loc[rows.index]), missing
    return pd.concat([part[[*compiler_figures.KEY, "cell"]] for part in parts], ignore_index=True)


def _kernels_wanted(cells: Cells) -> pd.DataFrame:
    """The problems and configs whose figures a picture of these results gives."""
    parts = _points_shown(cells), cells.choices[cells.choices["config"] != ""]
    return pd.concat([part[compiler_figures.KEY] for part in parts], ignore_index=True)


def _figures_alone(
    frame: pd.DataFrame,
    x: str,
    y: str,
    value: str,
    target: str | None,
    heuristic: Heuristic | None,
    release: str | None,
) -> CompiledCells:
    value = "registers" if value == "gflops" else value
    if value not in FIGURES:
        raise unknown_name("figure", value, FIGURES)
    figures = compiler_figures.checked(frame, target)
    built_for = figures["target"].iloc[0]
    # As results with no time, they get the same grid, patterns and choices.
    untimed = figures[[*compiler_figures.KEY, "status", "reason"]].assign(
        device="",
        target=built_for if as_device_name(built_for) else f"Mali-{built_for}",
        release=release or "",
    )
    untimed = results_frame(untimed)
    tried, planned = untimed[untimed["status"] != NOT_RECORDED], untimed[list(PLANNED_COLUMNS)]
    cells = timed_cells(tried, x, y, "gflops", target, heuristic, release, planned)
    # With no time to choose by, a cell shows every kernel in it that was built.
    built = cells.rows["status"] == "ok"
    filled = cells.row_cells[built]
    rows = cells.rows[built | ~cells.row_cells.isin(filled)]
    points = _with_cells(cells, rows, cells.missing[~cells.missing["cell"].isin(filled)])
    cells = replace(cells, value=value, shown=cells.rows[built])
    return _joined(cells, points, figures, built_for, timed=False)


def _joined(
    cells: Cells, points: pd.DataFrame, figures: pd.DataFrame, built_for: str, timed: bool
) -> CompiledCells:
    fields: dict[str, Any] = vars(cells)
    joined = CompiledCells(
        **fields,
        kernels=compiler_figures.figures_of(points, figures, built_for).assign(cell=points["cell"]),
        chosen=compiler_figures.figures_of(cells.choices, figures, built_for),
        built_for=built_for,
        timed=timed,
    )
    if not by_figure(joined):
        return joined
    table = cells.table.assign(value=joined.spans(cells.value)["max"])
    known = table["value"].notna()
    table.loc[~known & table["state"].isin(["ok", "partial"]), "state"] = "unmeasured"
    table.loc[known & (table["state"] != "partial"), ["state", "reason"]] = "ok", ""
    if not timed:
        configs = joined.kernels.groupby("cell")["config"]
        only = configs.first().where(configs.nunique() == 1, "")
        table["config"] = only.reindex(table.index, fill_value="")
    choices = cells.choices.assign(value=joined.chosen[cells.value], share=np.nan)
    return replace(joined, table=table, choices=choices, best=None)
