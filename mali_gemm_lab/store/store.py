"""The store that a sweep writes to and resumes from."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.store import connections
from mali_gemm_lab.store.errors import explained
from mali_gemm_lab.store.tables import (
    COLUMNS,
    KEY_TABLES,
    OWN,
    SHARED,
    listed,
    matching,
    own_cells,
    unpacked,
)
from mali_gemm_lab.store.winners import TimedRow, Winner, fastest

if TYPE_CHECKING:
    import pandas as pd

IN_MEMORY = ":memory:"

_STORED = [*SHARED, *OWN]
_UPSERT = (
    f"INSERT INTO measurement ({listed(_STORED)}) VALUES ({', '.join('?' * len(_STORED))})"
    f" ON CONFLICT ({listed(KEY_TABLES)}) DO UPDATE SET "
    + ", ".join(f"{name} = excluded.{name}" for name in _STORED if name not in KEY_TABLES)
)
_UNLESS_OLDER = (
    " WHERE coalesce(julianday(excluded.measured_at), 0) >= coalesce(julianday(measured_at), 0)"
)
_FIND = {table: f"SELECT id FROM {table} WHERE {matching(SHARED[table])}" for table in SHARED}
_RESULT_COLUMNS = [*SHARED["outcome"], *OWN]
_PROBLEM_COLUMNS = list(SHARED["problem"])
_RECALL = (
    f"SELECT kernel_hash, config, {listed(_RESULT_COLUMNS)} FROM results"
    f" WHERE {matching([*SHARED['setup'], *_PROBLEM_COLUMNS])}"
)
# CROSS JOIN fixes the order of the loops, so that only this problem's rows are visited.
_TIMED = (
    f"SELECT {listed(TimedRow._fields)} FROM setup CROSS JOIN problem"
    " CROSS JOIN measurement ON setup.id = setup AND problem.id = problem"
    " JOIN kernel ON kernel.id = kernel JOIN outcome ON outcome.id = outcome"
    f" WHERE status = 'ok' AND time_us > 0 AND {matching(['device', 'driver', *_PROBLEM_COLUMNS])}"
)


class Store:
    """Keeps one row for each device, driver, protocol, problem, kernel hash and config.

    `path=None` is the default store, and `":memory:"` keeps nothing. Threads may share a Store,
    and processes may share its file.
    """

    def __init__(self, path: PathLike | None = None) -> None:
        if path is None:
            path = connections.default_path()
        self.path = None if str(path) == IN_MEMORY else as_path(path)
        self._lock = threading.RLock()
        self._connection = connections.open_to_write(self.path)

    def __enter__(self) -> "Store":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __str__(self) -> str:
        return str(self.path or IN_MEMORY)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    def add(self, row: Mapping[str, Any]) -> None:
        """Commit a row, in place of any with the same key."""
        self.add_many([row])

    def add_many(self, rows: Iterable[Mapping[str, Any]], *, keep_newer: bool = False) -> None:
        """Commit all of the rows or none. With `keep_newer`, none replaces a later measurement."""
        statement = _UPSERT + _UNLESS_OLDER if keep_newer else _UPSERT
        ids: dict[tuple[str, tuple[object, ...]], int] = {}
        with self._transaction("IMMEDIATE") as connection:
            for row in rows:
                if missing := [name for name in COLUMNS if name not in row]:
                    raise ValueError(f"the row has no {', '.join(missing)}: give a sweep's row")
                keys = [(table, tuple(map(row.get, names))) for table, names in SHARED.items()]
                for key in keys:
                    if key not in ids:
                        ids[key] = _shared_id(connection, *key)
                connection.execute(statement, [*map(ids.get, keys), *own_cells(row)])

    def recall(
        self, device: str, driver: str, protocol: object, problem: Problem
    ) -> dict[tuple[str, str], Result]:
        """What is stored for this problem, by kernel hash and config text."""
        with self._transaction() as connection:
            return _recall(connection, device, driver, protocol, problem)

    def winners(self, device: str, driver: str) -> list[Winner]:
        """The few fastest ok rows of every problem."""
        with self._transaction() as connection:
            found = connection.execute(f"SELECT {listed(_PROBLEM_COLUMNS)} FROM problem").fetchall()
            problems = map(_problem, found)
            return [best for item in problems for best in _best(connection, device, driver, item)]

    def frame(self) -> "pd.DataFrame":
        """The results frame of every row, in the order in which the points first arrived."""
        from mali_gemm_lab.store.frames import load_frame

        with self._transaction() as connection:
            return load_frame(connection)

    @contextmanager
    def _transaction(self, kind: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        with self._lock, explained(self), connections.transaction(self._connection, kind):
            yield self._connection


def read_best(path: Path, device: str, driver: str, problem: Problem) -> list[Winner]:
    """A problem's few fastest rows, fastest first. The file may be read-only or absent."""

    def reader(connection: sqlite3.Connection) -> list[Winner]:
        return (
            [] if connections.is_blank(connection) else _best(connection, device, driver, problem)
        )

    return connections.read(path, reader, blank_ok=True) if path.exists() else []


def peek(
    path: PathLike | None, device: str, driver: str, protocol: object, problem: Problem
) -> dict[tuple[str, str], Result]:
    """`Store.recall`, in a time that does not grow with the store. The file may be absent."""

    def reader(connection: sqlite3.Connection) -> dict[tuple[str, str], Result]:
        blank = connections.is_blank(connection)
        return {} if blank else _recall(connection, device, driver, protocol, problem)

    file = connections.default_path() if path is None else as_path(path)
    return connections.read(file, reader, blank_ok=True, quick=True) if file.exists() else {}


def _recall(
    connection: sqlite3.Connection, device: str, driver: str, protocol: object, problem: Problem
) -> dict[tuple[str, str], Result]:
    found = connection.execute(_RECALL, [device, driver, str(protocol), *_cells(problem)])
    return {(source, config): _result(cells) for source, config, *cells in found.fetchall()}


def _best(
    connection: sqlite3.Connection, device: str, driver: str, problem: Problem
) -> list[Winner]:
    found = connection.execute(_TIMED, [device, driver, *_cells(problem)]).fetchall()
    return fastest(problem, map(TimedRow._make, found))


def _shared_id(connection: sqlite3.Connection, table: str, cells: tuple[object, ...]) -> int:
    if found := connection.execute(_FIND[table], cells).fetchone():
        return found[0]
    insert = f"INSERT INTO {table} VALUES (NULL{', ?' * len(cells)})"
    return connection.execute(insert, cells).lastrowid or 0


def _cells(problem: Problem) -> list[object]:
    return list(map(problem.columns().get, _PROBLEM_COLUMNS))


def _problem(cells: Iterable[Any]) -> Problem:
    fields = dict(zip(_PROBLEM_COLUMNS, cells, strict=True))
    fields["activation"] = fields["activation"] or None
    return Problem(**fields)


def _result(cells: Iterable[Any]) -> Result:
    fields = dict(zip(_RESULT_COLUMNS, cells, strict=True))
    fields |= unpacked(fields.pop("numbers"))
    if fields["samples"] is not None:
        fields["samples"] = int(fields["samples"])
    for name in ("launches", "speedups"):
        fields[name] = json.loads(fields[name] or "{}")
    fields["emulated"] = tuple(filter(None, fields["emulated"].split(",")))
    if fields["throttled"] is not None:
        fields["throttled"] = bool(fields["throttled"])
    return Result(**fields)
