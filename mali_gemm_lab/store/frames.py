"""A store's tables as the results frame, and back."""

import sqlite3
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.schema import FIXED_COLUMNS
from mali_gemm_lab.store.tables import COLUMNS, NUMBERS, SHARED, TEXTS, listed

_ROWS_AT_ONCE = 10_000
# SQLite joins each column of many rows into one cell, so that no Python object is made per number.
_JOINED = ", ".join(
    [
        *(f"group_concat({table})" for table in SHARED),
        "CAST(group_concat(numbers, '') AS BLOB)",
        *(f"group_concat(coalesce({name}, ''), char(0))" for name in TEXTS),
    ]
)
_SOME_ROWS = f"SELECT {_JOINED} FROM measurement WHERE id BETWEEN ? AND ?"


def _chunks(connection: sqlite3.Connection) -> Iterator[tuple[Any, ...]]:
    """SQLite works in a thread of its own, while the caller takes the last chunk apart."""
    last_id = connection.execute("SELECT coalesce(max(id), 0) FROM measurement").fetchone()[0]

    def fetch(first: int) -> tuple[Any, ...]:
        return connection.execute(_SOME_ROWS, [first, first + _ROWS_AT_ONCE - 1]).fetchone()

    with ThreadPoolExecutor(1) as thread:
        chunks = thread.map(fetch, range(1, last_id + 1, _ROWS_AT_ONCE))
        yield from (cells for cells in chunks if cells[0] is not None)


def load_frame(connection: sqlite3.Connection) -> pd.DataFrame:
    ids = {table: [np.empty(0, np.int64)] for table in SHARED}
    numbers = [np.empty((len(NUMBERS), 0))]
    texts: dict[str, list[str]] = {name: [] for name in TEXTS}
    try:
        for chunk in _chunks(connection):
            cells = iter(chunk)
            for table in SHARED:
                ids[table].append(np.fromstring(next(cells), np.int64, sep=","))
            numbers.append(np.frombuffer(next(cells), "<f8").reshape(-1, len(NUMBERS)).T.copy())
            for name in TEXTS:
                texts[name] += (next(cells) or "").split("\0")
        own = dict(zip(NUMBERS, np.hstack(numbers), strict=True)) | texts
        columns = {
            name: pd.Series(values, dtype=FIXED_COLUMNS[name].dtype, copy=False)
            for name, values in own.items()
        }
        for table in SHARED:
            columns |= _shared_columns(connection, table, np.concatenate(ids[table]))
        if len({len(column) for column in columns.values()}) > 1:
            raise ValueError("a row has lost some of its cells")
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
