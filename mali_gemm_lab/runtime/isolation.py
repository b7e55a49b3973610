"""Make calls in a child process, so that a driver that crashes or hangs takes only that with it."""

import math
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

_T = TypeVar("_T")
_START_S = 60  # for Python and NumPy on a slow board: no driver is loaded yet
_BOOT = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"


class Failed(RuntimeError):
    """The call gave no result; the message says why."""


class Died(Failed):
    """The child crashed or hung."""


def serve() -> None:
    pipe = Connection(int(sys.argv[1]))
    pipe.send((True, None))
    while True:
        function, args, limit_s = pipe.recv()
        # Ends a hung child even if its parent has been killed.
        signal.alarm(math.ceil(limit_s) + 5)
        try:
            pipe.send((True, function(*args)))
        except Exception as error:
            pipe.send((False, str(error) or type(error).__name__))
        signal.alarm(0)


class Child:
    """Starts at the first call, and again after a crash or hang. `setup` runs first in each."""

    def __init__(self, limit_s: float, setup: Callable[[], None] | None = None) -> None:
        self._limit_s, self._setup = limit_s, setup
        self._running: tuple[subprocess.Popen, Connection] | None = None

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def call(self, function: Callable[..., _T], *args: Any) -> _T:
        """`function` must be importable, and its arguments and result must pickle."""
        pipe = self._running[1] if self._running else self._start()
        with suppress(OSError):  # a dead child shows in the answer
            pipe.send((function, args, self._limit_s))
        return self._answer(pipe, self._limit_s)

    def _start(self) -> Connection:
        pipe, far_end = Pipe()
        with far_end:
            # Drivers print banners and compiler logs.
            process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, str(far_end.fileno()), *map(os.fspath, sys.path)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[far_end.fileno()],
            )
        self._running = (process, pipe)
        self._answer(pipe, _START_S)
        if self._setup:
            self.call(self._setup)
        return pipe

    def _answer(self, pipe: Connection, limit_s: float) -> Any:
        if not pipe.poll(limit_s):
            self._stop()
            raise Died(f"hangs: no answer in {limit_s:g} s")
        try:
            succeeded, value = pipe.recv()
        except (EOFError, OSError):
            status = self._stop(grace_s=1)
            cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise Died(f"crashes: {cause}") from None
        if not succeeded:
            raise Failed(value)
        return value

    def _stop(self, grace_s: float = 0) -> int:
        if self._running is None:
            return 0
        (process, pipe), self._running = self._running, None
        with suppress(subprocess.TimeoutExpired):
            process.wait(grace_s)
        process.kill()
        pipe.close()
        # A process stuck inside a kernel driver outlives even this signal.
        with suppress(subprocess.TimeoutExpired):
            process.wait(2)
        return process.returncode or 0
