"""Locks between processes, which the system releases however their holder ends."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_RETRY_S = 0.01


def try_lock(descriptor: int) -> bool:
    """Whether this open file or folder is now locked. Closing it ends the lock."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(
    folder: Path, on_wait: Callable[[], object], check: Callable[[], None] = lambda: None
) -> Iterator[None]:
    """Hold an empty folder as a lock: unlike a file, any user can lock one that another made.

    If it is taken, `on_wait` is called once, and `check` may raise to end the wait.
    """
    with suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o755)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not try_lock(descriptor):
            on_wait()
            while not try_lock(descriptor):
                check()
                time.sleep(_RETRY_S)
        yield
    finally:
        # A forked child shares the lock, and closing alone would leave it held.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
        os.close(descriptor)
