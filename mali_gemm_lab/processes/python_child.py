"""Call Python functions in a supervised child."""

import ctypes
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from mali_gemm_lab.core.errors import ConfigRefused, MachineFault, NoDevice
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.processes.child import Child
from mali_gemm_lab.processes.failures import Died, Failed
from mali_gemm_lab.processes.messages import framed, read_message

_T = TypeVar("_T")
_START_S = 300  # for Python and NumPy on a slow board: no driver is loaded yet
_PR_SET_PDEATHSIG = 1
# The child does not import the user's script, which therefore needs no `__main__` guard.
_BOOT = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve()"


class PythonChild:
    """Starts at the first call, and again after a crash or hang. It serves one caller at a time.

    `setup` runs first in each new process, and `environment` is added to this process's.
    """

    def __init__(
        self,
        limit_s: float,
        setup: Callable[[], object] = bool,
        environment: Mapping[str, str] = {},
        shows_output: bool = False,
    ) -> None:
        self._limit_s, self._setup = limit_s, setup
        self._environment, self._shows_output = environment, shows_output
        self.process: Child | None = None

    def __enter__(self) -> "PythonChild":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def running(self) -> bool:
        return self.process is not None and not self.process.closed

    def call(
        self, function: Callable[..., _T], *args: Any, limit_s: float = 0, stop: Stop | None = None
    ) -> _T:
        """`function` must be importable, and its arguments and result must pickle.

        The lab's own errors are raised as they are, and any other as Failed. Among the lab's is the
        death of a process that the child watches, such as a remote device's agent.
        """
        if self.process is None or self.process.closed:
            self.process = Child(
                [sys.executable, "-c", _BOOT, str(os.getpid()), *map(str, sys.path)],
                env={**os.environ, **self._environment},
                stdout=None if self._shows_output else subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            self.call(self._setup, limit_s=_START_S, stop=stop)
        reply = self.process.ask(pickle.dumps((function, args)), limit_s or self._limit_s, stop)
        succeeded, value = pickle.loads(reply)
        if not succeeded:
            raise value
        return value

    def close(self) -> None:
        if self.process is not None:
            self.process.close()


def _end_with(parent: int) -> None:
    """End when the parent does, even while a kernel hangs, and leave Ctrl-C to it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform in ("linux", "android"):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        threading.Thread(target=watch, daemon=True).start()


def _answer(request: bytes) -> bytes:
    try:
        function, args = pickle.loads(request)
        return pickle.dumps((True, function(*args)))
    except (NoDevice, MachineFault, ConfigRefused, Died) as error:
        return pickle.dumps((False, error))
    except Exception as error:
        return pickle.dumps((False, Failed(str(error) or type(error).__name__)))


def serve() -> None:
    """The child's side."""
    _end_with(parent := int(sys.argv[1]))
    with os.fdopen(os.dup(0), "rb") as requests, os.fdopen(os.dup(0), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that nothing else reads the requests
        while os.getppid() == parent:
            replies.write(framed(_answer(read_message(requests))))
            replies.flush()
