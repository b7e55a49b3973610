"""Carry on with a task after the connection to a remote device was lost."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress

from mali_gemm_lab.core.errors import Unreachable
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.sweeps.local.worker import Worker

WAIT_S = 120.0  # long enough for a phone to restart
_RETRY_S = 2.0
_MOST_LOSSES = 4  # within one task
_RESUME = "The results so far are in the store: run the same command again to go on"
_RESTARTED = (
    "the device restarted twice while this kernel was running: measure it again with remeasure if "
    "something else was the cause"
)


class _Boots:
    """The device's boots that were lost during one task.

    They are on disk, because a frozen board comes back only after its sweep has given up.
    """

    def __init__(self, worker: Worker, task: Task) -> None:
        digest = hashlib.sha256(repr((worker.device, task.plans)).encode()).hexdigest()[:32]
        self._worker, self._path = worker, home() / "lost-boots" / digest
        self._lost: set[str] = set()
        if not task.remeasure:
            with suppress(OSError, ValueError):
                self._lost = set(self._path.read_text().splitlines())

    @property
    def _current(self) -> str:
        info = self._worker.info
        return info.remote.boot_id if info and info.remote else ""

    @property
    def restarts(self) -> int:
        return len(self._lost - {self._current})

    def note_loss(self) -> None:
        self._lost.add(self._current)
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_text("\n".join(self._lost))

    def forget(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _wait_for_device(worker: Worker, stop: Stop, tell: Callable[[str], object]) -> None:
    end, has_told = time.monotonic() + WAIT_S, False
    while True:
        try:
            worker.open(stop)
        except Unreachable as error:
            if time.monotonic() >= end:
                raise Unreachable(f"{str(error).rstrip('.')}. {_RESUME}") from None
            if not has_told:
                tell(f"{worker.device} does not answer. Waiting up to {WAIT_S:g} s for it.")
            has_told = True
            stop.sleep(_RETRY_S)
        else:
            if has_told:
                tell(f"{worker.device} is back.")
            return


def despite_lost_links(
    measure: Callable[[], list[Result]],
    task: Task,
    worker: Worker,
    stop: Stop,
    tell: Callable[[str], object],
) -> list[Result]:
    """Raises Unreachable if the device stays away. Only its own restarts count against a task."""
    boots = _Boots(worker, task)
    for _ in range(_MOST_LOSSES):
        try:
            crashed = [Result("crashed", _RESTARTED, emulated=plan.emulated) for plan in task.plans]
            results = crashed if boots.restarts >= 2 else measure()
        except Unreachable:
            boots.note_loss()
            _wait_for_device(worker, stop, tell)
        else:
            boots.forget()
            return results
    raise Unreachable(
        f"the connection to {worker.device} keeps breaking: try another cable or network. {_RESUME}"
    )
