"""A store's tables as the results frame, and back."""

import sqlite3
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.schema import FIXED_COLUMNS
from mali_gemm_lab.store.layout import COLUMNS, OWN, SHARED, listed

_RECORD = np.dtype(
    [(table, "i8") for table in SHARED]
    + [(name, "O" if kind == "TEXT" else "f8") for name, kind in OWN.items()]
)
_ROWS_AT_ONCE = 10_000


def load_frame(connection: sqlite3.Connection) -> pd.DataFrame:
    query = f"SELECT {listed([*SHARED, *OWN])} FROM measurement ORDER BY id"
    try:
        records = np.fromiter(connection.execute(query), _RECORD)
        columns = {name: pd.Series(records[name], dtype=FIXED_COLUMNS[name].dtype) for name in OWN}
        for table in SHARED:
            columns |= _shared_columns(connection, table, records[table])
        return results_frame(pd.DataFrame(columns, copy=False))
    except (TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(error) from None


def frame_rows(frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """A results frame's rows, as `Store.add_many` takes them."""
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        part = frame.iloc[start : start + _ROWS_AT_ONCE][COLUMNS]
        yield from part.astype(object).where(part.notna(), None).to_dict("records")


def _shared_columns(
    connection: sqlite3.Connection, table: str, ids: np.ndarray
) -> dict[str, pd.Series]:
    names = ["id", *SHARED[table]]
    rows = connection.execute(f"SELECT {listed(names)} FROM {table}").fetchall()
    distinct = pd.DataFrame(rows, columns=names, dtype=object)
    positions = pd.Index(distinct.pop("id"), dtype="int64").get_indexer(ids)
    if (positions < 0).any():
        raise ValueError(f"a row has lost its {table}")
    typed = {name: cells.astype(FIXED_COLUMNS[name].dtype) for name, cells in distinct.items()}
    return {
        name: pd.Series(cells.array.take(positions), dtype=cells.dtype, copy=False)
        for name, cells in typed.items()
    }
