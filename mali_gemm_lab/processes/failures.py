"""The ways in which a call to a child process can fail."""

import signal

_OWN_FAULTS = {
    signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV, signal.SIGTRAP,
}  # fmt: skip


class Failed(RuntimeError):
    """The call gave no result. The message says why."""


class Died(Failed):
    """The process is gone."""


class TimedOut(Died):
    """The process was ended at its time limit."""

    def __init__(self, limit_s: float) -> None:
        super().__init__(f"hangs: no answer in {limit_s:g} s")
        self._limit_s = limit_s

    def __reduce__(self) -> tuple[type, tuple[float]]:
        return TimedOut, (self._limit_s,)


class Crashed(Died):
    """The process ended without being told to. `status` is as `subprocess` gives it."""

    def __init__(self, status: int) -> None:
        self.cause = f"exit status {status}"
        if status < 0:
            name = next((item.name for item in signal.Signals if item == -status), -status)
            self.cause = f"{signal.strsignal(-status)}, {name}"
        # Any other signal came from outside, and says nothing about the code that was running.
        self.own_fault = -status in _OWN_FAULTS
        self.killed = -status == signal.SIGKILL
        super().__init__(f"crashes: {self.cause}")
        self._status = status

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Crashed, (self._status,)
