"""Build the results frame from stored cells, and get a row's problem back."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.parameters import parameter_table
from mali_gemm_lab.analysis.schema import (
    AFTER_PARAMETERS,
    BEFORE_PARAMETERS,
    FIXED_COLUMNS,
    POINT_COLUMNS,
    REQUIRED_COLUMNS,
    SETUP_COLUMNS,
    Column,
)
from mali_gemm_lab.core.conv_form import as_conv_form
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, MacShare, Problem
from mali_gemm_lab.families import with_traits


def results_frame(rows: pd.DataFrame | Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    """The results frame of these rows, with its derived columns, order and types.

    `device`, `m`, `n`, `k`, `config` and `status` are required; other cells have defaults. Columns
    that the lab does not know are kept, last. A results frame comes back equal, indexed from 0.
    """
    raw = _as_table(rows)
    columns = {name: _typed(raw, name, column) for name, column in FIXED_COLUMNS.items()}

    codes, texts = pd.factorize(columns["config"])
    parameters = parameter_table(texts, also=_other_parameters(raw, texts))
    derived = {name: _spread(cells, codes) for name, cells in parameters.items()}

    columns["gflops"] = columns["gflops"].fillna(flops_of(columns) / columns["time_us"] / 1e3)

    order = dict.fromkeys([*BEFORE_PARAMETERS, *derived, *AFTER_PARAMETERS, *raw.columns])
    cells = dict(raw.items()) | columns | derived
    return pd.DataFrame({name: cells[name] for name in order}, copy=False)


def flops_of(rows: Any) -> pd.Series:
    """`Problem.flops` for each row."""
    codes, forms = pd.factorize(rows["conv_form"])
    images = np.array([getattr(as_conv_form(text), "images", 1) for text in forms], float)
    return 2.0 * images[codes] * rows["m"] * rows["n"] * rows["k"] * rows["batch"]


def layer_labels(problems: Iterable[Problem]) -> dict[Problem, dict[str, Any]]:
    """For each distinct problem, the cells that say which of a model's layers it stands for."""
    labels: dict[Problem, dict[str, Any]] = {}
    problems = list(problems)
    of_type = Counter(problem.dtype for problem in problems)
    for problem in problems:
        first = {"name": problem.name or "", "count": 0, "mac_share": None, "mac_share_of": ""}
        cells = labels.setdefault(problem, first | {"model_layers": of_type[problem.dtype]})
        cells["count"] += 1
        if share := problem.mac_share:
            cells["mac_share"] = (cells["mac_share"] or 0) + share.fraction
            cells["mac_share_of"] = share.model
    return labels


def frame_of(rows: Iterable[dict[str, object]]) -> pd.DataFrame:
    """`results_frame` for a large sweep, where a list of dicts would take far more memory."""
    columns: dict[str, list[object]] = defaultdict(list)
    for row in rows:
        for name, cell in row.items():
            columns[name].append(cell)
    return results_frame(pd.DataFrame(columns) if columns else [])


def joined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """One results frame, in which a later row for a point replaces an earlier one."""
    if not (filled := [part for part in parts if len(part)]):
        return results_frame([])
    rows = pd.concat(filled)
    return results_frame(rows.drop_duplicates([*SETUP_COLUMNS, *POINT_COLUMNS], keep="last"))


def rows_of_problem(frame: pd.DataFrame, row: pd.Series) -> pd.DataFrame:
    """The rows of `frame` that have the same problem as `row`."""
    fields = list(PROBLEM_FIELDS)
    return frame[(frame[fields] == row[fields]).all(axis=1)]


def problem_of(row: Any) -> Problem:
    """The problem of a row: a Series, a dict, or a tuple from `itertuples`."""
    cells = row._asdict() if isinstance(row, tuple) else row  # type: ignore[attr-defined]
    # A row that a program made for the first release has no conv_form.
    fields = {name: cells[name] for name in PROBLEM_FIELDS if name != "conv_form"}
    fields["conv_form"] = None if pd.isna(form := cells.get("conv_form")) else form
    if isinstance(model := cells.get("mac_share_of"), str) and model:
        fields["mac_share"] = MacShare(cells["mac_share"] / cells.get("count", 1), model)
    fields["activation"] = fields["activation"] or None
    return Problem(**fields, name=cells.get("name") or None)


def _as_table(rows: pd.DataFrame | Iterable[Mapping[str, Any]]) -> pd.DataFrame:
    if not isinstance(rows, pd.DataFrame):
        if isinstance(rows, str) or not isinstance(rows, Iterable):
            raise ValueError(
                f"{rows!r} is not a results frame: use lab.sweep or lab.formats.read_results"
            )
        listed = list(rows)
        rows = pd.DataFrame(listed) if listed else pd.DataFrame(columns=REQUIRED_COLUMNS)
    if missing := [name for name in REQUIRED_COLUMNS if name not in rows]:
        if "device" in missing and "compiler" in rows:
            raise ValueError(
                "these are a compiler's figures, with no times: pandas.read_csv reads their file, "
                "and lab.plots.heatmap draws them"
            )
        raise ValueError(
            f"these results have no column {', '.join(missing)}: keep the columns of lab.sweep"
        )
    return rows.reset_index(drop=True)


def _typed(raw: pd.DataFrame, name: str, column: Column) -> pd.Series:
    if name not in raw:
        return _spread(pd.Series([column.default], dtype=column.dtype), np.zeros(len(raw), int))
    cells = raw[name]
    try:
        if cells.dtype == column.dtype and (column.dtype != "str" or not cells.hasnans):
            return cells
        if column.dtype == "float64":
            return pd.Series(cells.to_numpy(dtype=float, na_value=np.nan), copy=False)
        if column.dtype == "str" and _all_text(cells):
            return cells.astype(str)
        # These columns repeat a few values, so only the distinct ones are converted.
        codes, values = pd.factorize(cells)
        distinct = pd.Series(values, dtype=object).tolist()
        if (codes < 0).any():
            if column.required:
                raise ValueError("a cell is empty")
            distinct.append(column.default)  # the code of an empty cell, -1, takes the last
        if column.dtype == "str":
            return _spread(pd.Series([str(value) for value in distinct], dtype=str), codes)
        nullable = {"int64": "Int64", "bool": "boolean"}.get(column.dtype, column.dtype)
        return _spread(pd.Series(distinct, dtype=nullable).astype(column.dtype), codes)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the column {name} must hold {column.dtype} values: {error}") from None


def _all_text(cells: pd.Series) -> bool:
    if getattr(cells.dtype, "storage", None) == "pyarrow":
        return pd.api.types.is_string_dtype(cells) and not cells.hasnans
    return pd.api.types.infer_dtype(np.asarray(cells), skipna=False) == "string"


def _spread(distinct: pd.Series, codes: np.ndarray) -> pd.Series:
    return pd.Series(distinct.array.take(codes), dtype=distinct.dtype, copy=False)


def _other_parameters(raw: pd.DataFrame, texts: Iterable[str]) -> list[str]:
    """Parameter columns besides ACL's keep their place, even once a filter has emptied them."""
    names = list(raw.columns)
    if "lws" not in names or "target" not in names:
        return []
    between = names[names.index("lws") + 1 : names.index("target")]
    stated = {name for name in between if any(f"{name}=" in text for text in texts)}
    return [
        name
        for name in between
        if name not in FIXED_COLUMNS and (name in stated or raw[name].isna().all())
    ]


def of_acls_families(rows: pd.DataFrame) -> pd.Series:
    """Whether ACL has each row's kernel too."""
    return rows["family"].isin([family.family for family in with_traits(in_acl=True)])
