"""Make calls in a child process, so that a driver that crashes or hangs takes only that with it."""

import ctypes
import math
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any, TypeVar

from mali_gemm_lab.core.errors import MachineFault, NoDevice

_T = TypeVar("_T")
_START_S = 60  # for Python and NumPy on a slow board: no driver is loaded yet
_PR_SET_PDEATHSIG = 1
_BOOT = f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve()"


class Failed(RuntimeError):
    """The call gave no result; the message says why."""


class Died(Failed):
    """The child crashed or hung."""


class Crashed(Died):
    """The child ended by itself."""


def end_with(parent: int) -> None:
    """End with the parent however it ends, even while a kernel hangs, and leave Ctrl-C to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform in ("linux", "android"):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)


def serve() -> None:
    end_with(int(sys.argv[2]))
    pipe = Connection(int(sys.argv[1]))
    pipe.send((True, None))
    while True:
        function, args, limit_s = pipe.recv()
        # Ends a hung child even if its parent has been killed.
        signal.alarm(math.ceil(limit_s) + 5)
        try:
            pipe.send((True, function(*args)))
        except (NoDevice, MachineFault) as error:
            pipe.send((False, error))
        except Exception as error:
            pipe.send((False, Failed(str(error) or type(error).__name__)))
        signal.alarm(0)


class Child:
    """Starts at the first call, and again after a crash or hang. `setup` runs first in each."""

    def __init__(self, limit_s: float, setup: Callable[[], None] | None = None) -> None:
        self.limit_s, self._setup = limit_s, setup
        self._running: tuple[subprocess.Popen, Connection] | None = None

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop()

    def call(self, function: Callable[..., _T], *args: Any) -> _T:
        """`function` must be importable, and its arguments and result must pickle."""
        pipe = self._running[1] if self._running else self._start()
        with suppress(OSError):  # a dead child shows in the answer
            pipe.send((function, args, self.limit_s))
        return self._answer(pipe, self.limit_s)

    def _start(self) -> Connection:
        pipe, far_end = Pipe()
        with far_end:
            arguments = (far_end.fileno(), os.getpid(), *sys.path)
            # Drivers print banners and compiler logs.
            process = subprocess.Popen(
                [sys.executable, "-c", _BOOT, *map(str, arguments)],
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
            raise Crashed(f"crashes: {cause}") from None
        if not succeeded:
            raise value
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
