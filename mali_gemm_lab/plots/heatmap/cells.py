"""What a heatmap shows, as tables. Nothing here draws."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.analysis.parameters import parameter_table
from mali_gemm_lab.analysis.schema import (
    FIXED_COLUMNS,
    PLANNED_COLUMNS,
    POINT_COLUMNS,
    SETUP_COLUMNS,
)
from mali_gemm_lab.compiler.stats import FIGURES
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.plots.heatmap.colour_scale import lower_is_better

MAX_CELLS = 512 * 512
_PROBLEM_COLUMNS = (*PROBLEM_FIELDS, "name")


@dataclass(frozen=True, eq=False)
class Cells:
    """A grid: cell `i * len(xs) + j` is at `xs[j]`, `ys[i]`, and is drawn centred on (j, i)."""

    x: str
    y: str
    value: str
    xs: list[Any]
    ys: list[Any]
    # By cell: x, y, state (ok, partial, refused, failed, unmeasured), value, the number of
    # `problems` in it and the number `expected`, their `config` if they share one, and a `reason`.
    table: pd.DataFrame
    rows: pd.DataFrame  # the results on the grid
    row_cells: pd.Series  # the cell of each
    missing: pd.DataFrame  # the planned points on the grid that have no result, with their `cell`
    shown: pd.DataFrame  # the rows behind the values: one for each cell and problem
    # By problem: the chosen `config`, its `cell` (-1 if it has none), its own `value`, its
    # `share` of the fastest row's speed, and a `reason` where it has no time.
    choices: pd.DataFrame
    best: int | None
    left_out: int  # rows whose family has no x or y
    rules: str  # whose choices these are

    @property
    def over_problems(self) -> bool:
        """Whether both axes describe the problem, so that every cell has its own choice."""
        return self.x in _PROBLEM_COLUMNS and self.y in _PROBLEM_COLUMNS

    @property
    def problems(self) -> pd.DataFrame:
        """The distinct problems on the grid."""
        fields = list(PROBLEM_FIELDS)
        return pd.concat([self.rows[fields], self.missing[fields]]).drop_duplicates()

    @property
    def shows_merged_figure(self) -> bool:
        """Whether `value` is a compiler's figure that the user has merged into results."""
        if self.value not in FIGURES or self.value not in self.rows:
            return False
        return not self.rows["config"].str.contains(f"[(,]{self.value}=").any()

    def at(self, x: float, y: float) -> int | None:
        """The cell under a point in the Axes' data coordinates, such as a click's."""
        column, row = round(x), round(y)
        inside = 0 <= column < len(self.xs) and 0 <= row < len(self.ys)
        return row * len(self.xs) + column if inside else None

    def rows_in(self, cell: int) -> pd.DataFrame:
        """A cell's results, fastest first, under their positions in the frame."""
        return self.rows[self.row_cells == cell].sort_values("time_us", kind="stable")


def timed_cells(
    frame: pd.DataFrame,
    x: str,
    y: str,
    value: str = "gflops",
    target: str | None = None,
    heuristic: Heuristic | None = None,
    release: str | None = None,
    planned: pd.DataFrame | None = None,
) -> Cells:
    """The cells of a results frame. The `planned` points have cells even with no result."""
    rows, cases, choices = match_choices(frame, target, heuristic, release, planned)
    missing = rows.iloc[:0][list(PLANNED_COLUMNS)]
    if planned is not None:
        found = planned.merge(rows[list(POINT_COLUMNS)], how="left", indicator=True)
        missing = found[found.pop("_merge") == "left_only"]
        parameters = parameter_table(missing["config"].unique()).columns
        rows = rows.reindex(columns=rows.columns.union(parameters, sort=False))
    _check(rows, choices, x, y, value)
    timed = rows["time_us"].where(rows["status"] == "ok")
    chosen_us = timed.reindex(choices["row"]).to_numpy()
    if value not in rows:
        if np.isnan(chosen_us).all():
            raise ValueError(f"speedup needs the choice's time, but {choices['reason'].iloc[0]}")
        rows = rows.assign(speedup=chosen_us[cases] / timed)
    values = rows[value].astype(float).where(timed.notna())

    # The choice has a place on the grid even if it was never measured.
    places, missing_places = _places(choices, x, y), _places(missing, x, y)
    placed = rows[x].notna() & rows[y].notna()
    if not placed.any() and missing_places.empty:
        raise ValueError(f"no row has both {x} and {y}: use parameters of the families swept")
    xs, ys = (
        sorted_axis([*rows.loc[placed, name].unique(), *places[name], *missing_places[name]])
        for name in (x, y)
    )
    if len(xs) * len(ys) > MAX_CELLS:
        raise ValueError(
            f"{len(xs)} x {len(ys)} cells exceed the limit of {MAX_CELLS:,}: filter the frame"
        )

    def cell_of(table: pd.DataFrame) -> pd.Series:
        j, i = (pd.Index(axis).get_indexer(table[name]) for axis, name in ((xs, x), (ys, y)))
        return pd.Series(i * len(xs) + j, index=table.index)

    row_cells = cell_of(rows[placed])
    points = pd.DataFrame({"case": cases, "time": timed, "value": values})[placed]
    points = points.assign(cell=row_cells)
    winners = points.dropna().sort_values("time", kind="stable").drop_duplicates(["cell", "case"])
    table = pd.MultiIndex.from_product([ys, xs], names=[y, x]).to_frame(index=False)[[x, y]]
    table = _filled(table, rows[placed], points, winners)

    choices = choices.assign(
        cell=cell_of(places).reindex(choices.index, fill_value=-1),
        value=values.reindex(choices["row"]).to_numpy(),
        share=timed.groupby(cases).min().reindex(choices.index) / chosen_us,
    )
    return Cells(
        x=x,
        y=y,
        value=value,
        xs=xs,
        ys=ys,
        table=table,
        rows=rows[placed],
        row_cells=row_cells,
        missing=missing.loc[missing_places.index].assign(cell=cell_of(missing_places)),
        shown=rows.loc[winners.index],
        choices=choices,
        best=_best(table, value, expects_more=len(missing) > 0),
        left_out=int((~placed).sum()) + len(missing) - len(missing_places),
        rules="ACL" if heuristic is None else heuristic.name,
    )


def _check(rows: pd.DataFrame, choices: pd.DataFrame, x: str, y: str, value: str) -> None:
    if choices.empty:
        raise ValueError("the frame has no rows: check the filter, or run a sweep")
    for name in SETUP_COLUMNS:
        if len(found := choices[name].unique()) > 1:
            raise ValueError(
                f"the frame has several {name}s ({', '.join(found)}) and their times are never "
                f"pooled: plot one, as in frame[frame.{name} == {found[0]!r}]"
            )
    parameters = [name for name in rows if name not in FIXED_COLUMNS]
    axes = [*_PROBLEM_COLUMNS, "family", "config", *map(str, parameters)]
    for name in (x, y):
        if name not in axes:
            raise unknown_name("axis", name, axes)
    if x == y:
        raise ValueError(f"x and y are both {x}: use two different columns")
    figures = [*map(str, rows.select_dtypes("number")), "speedup"]
    if value not in figures:
        raise unknown_name("value", value, figures)


def _places(points: pd.DataFrame, x: str, y: str) -> pd.DataFrame:
    """The x and y of each point that has both."""
    made = points[points["config"] != ""]
    codes, texts = pd.factorize(made["config"])
    parameters = parameter_table(texts).iloc[codes].set_axis(made.index)
    return made[list(_PROBLEM_COLUMNS)].join(parameters).reindex(columns=[x, y]).dropna()


def sorted_axis(values: list[Any]) -> list[Any]:
    def natural(value: Any) -> Any:
        if not isinstance(value, str):
            return [(0, value, "")]
        return [(0, int(p), "") if p.isdecimal() else (1, 0, p) for p in re.split(r"(\d+)", value)]

    return sorted({v.item() if isinstance(v, np.generic) else v for v in values}, key=natural)


def _filled(
    table: pd.DataFrame, rows: pd.DataFrame, points: pd.DataFrame, winners: pd.DataFrame
) -> pd.DataFrame:
    # A mean over fewer problems than its neighbours' cannot be compared with theirs.
    keys = [name for name in table if name in _PROBLEM_COLUMNS]
    problems = rows.loc[winners.drop_duplicates("case").index, keys]
    if keys:
        counts = problems.groupby(keys).size().rename("expected").reset_index()
        expected = table[keys].merge(counts, how="left")["expected"].fillna(0).astype(int)
    else:
        expected = len(problems)

    with np.errstate(divide="ignore", invalid="ignore"):
        winners = winners.assign(
            config=rows.loc[winners.index, "config"], log=np.log(winners["value"])
        )
    by_cell = winners.groupby("cell")
    sizes = by_cell.size()
    table = table.assign(
        state="unmeasured",
        value=by_cell["value"].first().where(sizes == 1, np.exp(by_cell["log"].mean())),
        problems=sizes.reindex(table.index, fill_value=0),
        expected=expected,
        config=by_cell["config"].first().where(by_cell["config"].nunique() == 1, ""),
    )
    table["config"] = table["config"].where(table["config"].notna(), "")
    table["reason"] = ""
    untimed = rows[rows["status"] != "ok"]
    refused = untimed["status"] == "refused"
    # Later states win: a wrong answer matters more than a refusal beside it.
    for state, causes in (("refused", untimed[refused]), ("failed", untimed[~refused])):
        reasons = causes["reason"].groupby(points["cell"]).first()
        table.loc[reasons.index, "state"] = state
        table.loc[reasons.index, "reason"] = reasons
    table.loc[table["problems"] > 0, "state"] = "partial"
    complete = (table["problems"] > 0) & (table["problems"] == table["expected"])
    table.loc[complete, ["state", "reason"]] = "ok", ""
    return table


def _best(table: pd.DataFrame, value: str, expects_more: bool) -> int | None:
    """The first cell of a sweep has not beaten any other yet."""
    values = table.loc[table["state"] == "ok", "value"].dropna()
    if len(values) <= expects_more:
        return None
    return int(values.idxmin() if lower_is_better(value) else values.idxmax())
