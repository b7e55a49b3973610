"""The frame's columns that follow from a config's text."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

from mali_gemm_lab.analysis.schema import ACL_PARAMETERS, FIXED_COLUMNS, OPTIONAL_INT
from mali_gemm_lab.core.config import format_value
from mali_gemm_lab.families import config, parse_config


def parameter_table(texts: Iterable[str], also: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each text: `family`, `config`, ACL's parameters, `also`, then any others."""
    rows = [_cells(text) for text in texts]
    present = (name for row in rows for name in row)
    names = dict.fromkeys(["family", "config", *ACL_PARAMETERS, *also, *present])
    return pd.DataFrame({name: _column(name, [row.get(name) for row in rows]) for name in names})


@lru_cache(maxsize=2**14)
def _cells(text: str) -> dict[str, Any]:
    values: dict[str, Any]
    family, values = parse_config(text)
    try:
        known = config(family, **values)
    except ValueError:
        pass  # A user's kernel, or one from a later release: its text is all that there is.
    else:
        family, text, values = known.family, str(known), known.parameters()
    # A user's parameter may be called `k` or `count`, and must not replace that column.
    named = {f"config_{key}" if key in FIXED_COLUMNS else key: v for key, v in values.items()}
    return {"family": family, "config": text} | named


def _column(name: str, values: list[Any]) -> pd.Series:
    """The usual type of this column, or a wider one if a user's kernel needs it."""
    usual = (ACL_PARAMETERS.get(name) or FIXED_COLUMNS.get(name, OPTIONAL_INT)).dtype
    given = {value for value in values if value is not None}
    if usual == "boolean" and given <= {0, 1}:
        return pd.Series([v if v is None else bool(v) for v in values], dtype="boolean")
    if usual != "str" and all(isinstance(v, int) and abs(v) < 2**63 for v in given):
        return pd.Series([v if v is None else int(v) for v in values], dtype="Int64")
    return pd.Series(["" if v is None else format_value(v) for v in values], dtype=str)
