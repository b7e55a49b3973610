"""SQLite's errors, as messages with a cause and a remedy."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

_FREE_SPACE = "free some space and run the same command again; every row stored so far is kept"
_WRITABLE = "check the permissions of the file and its folder, or choose another store"
# By SQLite's fixed message for each code: Python 3.10 does not give the code itself.
_ADVICE = {
    "database or disk is full": f"the disk is full: {_FREE_SPACE}",
    "disk I/O error": f"the disk is full, over a limit or failing: {_FREE_SPACE}",
    "database is locked": "another program keeps it locked: close that one and try again",
    "attempt to write a readonly database": f"it is read-only: {_WRITABLE}",
    "unable to open database file": f"it cannot be opened: {_WRITABLE}",
}


class NotSQLite(ValueError):
    """The file may still be a CSV."""

    def __init__(self, path: object) -> None:
        super().__init__(
            f"{path} is not a store, or its start is damaged: give another file, or restore a copy"
        )


def damaged(path: object, cause: object) -> ValueError:
    return ValueError(
        f"the store {path} is damaged ({cause}): restore a copy, or use a new store and save"
        " what is left of this one with sqlite3's .recover command"
    )


@contextmanager
def explained(path: object) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError as error:
        raise ValueError(f"cannot use the store {path}: {error}") from None
    except sqlite3.DatabaseError as error:
        if str(error) == "file is not a database":
            raise NotSQLite(path) from None
        if advice := _ADVICE.get(str(error)):
            raise ValueError(f"cannot use the store {path}: {advice}") from None
        raise damaged(path, error) from None
    except UnicodeDecodeError:
        raise damaged(path, "its tables are unreadable") from None
    except OSError as error:
        raise ValueError(
            f"cannot use the store {path}: {error.strerror or error}; choose another place"
        ) from None
