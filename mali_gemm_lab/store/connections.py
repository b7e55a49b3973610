"""Open a store's file: to write, or to read without changing a byte of it or its folder.

Only SQLite may open a store that is in use. Closing any other handle on the file would drop this
process's POSIX locks, and another process could then delete the log under a running sweep.
"""

import shutil
import sqlite3
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from mali_gemm_lab.core.resources import home
from mali_gemm_lab.store import migration, tables
from mali_gemm_lab.store.errors import NotSQLite, damaged, explained

T = TypeVar("T")

LOCK_WAIT_S = 60.0
_READ_ATTEMPTS = 20
_CREATION_POLL_S = 0.15
_SMALLEST_PAGE = 512
# A process's connections share one mapping of the log's index, which is read-only if a reader
# made it. So no writer opens while a reader is at work.
_OPENING = threading.RLock()


class _Blank(ValueError):
    """The file has no tables, as a store has for a moment while a sweep creates it."""


def default_path() -> Path:
    return home() / "results.db"


def open_to_write(path: Path | None) -> sqlite3.Connection:
    """Create the store if need be. With no path it is in memory."""
    with _OPENING, explained(path), ExitStack() as on_failure:
        if path is not None and path.exists():
            read(path, lambda connection: None, blank_ok=True)
        elif path is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        connection = _connect(path.resolve().as_uri() if path else ":memory:")
        on_failure.callback(connection.close)
        _use_log(connection)
        connection.execute("PRAGMA synchronous = NORMAL")
        with transaction(connection):
            if is_blank(connection):
                tables.create_tables(connection)
            elif _pragma(connection, "user_version") < tables.FORMAT_VERSION:
                migration.upgrade(connection)
        on_failure.pop_all()
        return connection


@contextmanager
def transaction(connection: sqlite3.Connection, kind: str = "IMMEDIATE") -> Iterator[None]:
    try:
        connection.execute(f"BEGIN {kind}")
        yield
        connection.commit()
    finally:
        connection.rollback()


def read(
    path: Path,
    reader: Callable[[sqlite3.Connection], T],
    blank_ok: bool = False,
    quick: bool = False,
) -> T:
    """Check the store, then give `reader` one consistent view of it.

    `quick` leaves out the check of every page, whose time grows with the store.
    """
    with _OPENING, explained(path):
        if not path.is_file():
            raise ValueError(f"{path} is not a file: give the name of a store, such as board.db")
        real = path.resolve()
        for attempts_left in reversed(range(_READ_ATTEMPTS)):
            before = _state(real)
            try:
                with _view(real) as (connection, locked), transaction(connection, "DEFERRED"):
                    _check(connection, path, blank_ok, quick)
                    answer = reader(connection)
                if locked or _state(real) == before:
                    return answer
            except _Blank:
                if not attempts_left:
                    raise
                time.sleep(_CREATION_POLL_S)
            except (sqlite3.DatabaseError, OSError, ValueError):
                # A writer that came or went meanwhile makes a sound file look damaged.
                if _state(real) == before:
                    raise
        raise ValueError(f"the store {path} keeps changing: try again when its sweep has ended")


def _connect(uri: str) -> sqlite3.Connection:
    return sqlite3.connect(
        uri, uri=True, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False
    )


def _use_log(connection: sqlite3.Connection) -> None:
    # Of two processes that switch a new file to WAL, SQLite fails one at once, without waiting.
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if "locked" not in str(error) or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _state(path: Path) -> tuple[object, ...]:
    stat = path.stat()
    return stat.st_mtime_ns, stat.st_size, *(_beside(path, s).exists() for s in ("-wal", "-shm"))


@contextmanager
def _view(path: Path) -> Iterator[tuple[sqlite3.Connection, bool]]:
    """A connection, and whether SQLite's locks guard it against writers.

    Plain `mode=ro` will not do: it creates the log and its index, or fails where it cannot.
    """
    log, locked = _beside(path, "-wal"), False
    with ExitStack() as stack:
        if not log.exists():
            uri = f"{path.as_uri()}?immutable=1"
        elif _beside(path, "-shm").exists():
            uri, locked = f"{path.as_uri()}?mode=ro&readonly_shm=1", True
        else:
            # Copied without the index, which SQLite must rebuild somewhere.
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            for file in (path, log):
                shutil.copyfile(file, folder / file.name)
            uri = (folder / path.name).as_uri()
        yield stack.enter_context(closing(_connect(uri))), locked


def _pragma(connection: sqlite3.Connection, name: str) -> Any:
    return connection.execute(f"PRAGMA {name}").fetchone()[0]


def is_blank(connection: sqlite3.Connection) -> bool:
    marks = ("application_id", "user_version", "schema_version")
    return not any(_pragma(connection, name) for name in marks)


def _check(connection: sqlite3.Connection, path: Path, blank_ok: bool, quick: bool) -> None:
    size = path.stat().st_size
    if 0 < size < _SMALLEST_PAGE:
        raise NotSQLite(path)  # SQLite would take a file of one byte for an empty one
    if is_blank(connection):
        if blank_ok:
            return
        raise _Blank(f"{path} is empty: if it is a copy, copy {path.name}-wal with it")
    if _pragma(connection, "application_id") != tables.APPLICATION_ID:
        raise ValueError(f"{path} is another program's database, not a store: give another file")
    version = _pragma(connection, "user_version")
    if version > tables.FORMAT_VERSION:
        raise ValueError(
            f"the store {path} has format version {version}, newer than this release's"
            f" {tables.FORMAT_VERSION}: upgrade mali_gemm_lab, or use another store"
        )
    if version < 1:
        raise damaged(path, "it has no format version")
    if size % _pragma(connection, "page_size") and not _beside(path.resolve(), "-wal").exists():
        raise damaged(path, "it is cut short")
    if not quick and (verdict := _pragma(connection, "quick_check(1)")) != "ok":
        raise damaged(path, verdict.splitlines()[-1])
    if version < tables.FORMAT_VERSION:
        migration.present_as_current(connection)
    connection.execute(f"SELECT {tables.listed(tables.VIEW_COLUMNS)} FROM results LIMIT 0")
