"""Carry on with a task after the connection to a remote device was lost."""

import time
from collections.abc import Callable

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import Unreachable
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


def _boot_id(info: DeviceInfo | None) -> str:
    return info.remote.boot_id if info and info.remote else ""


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
    boots = {_boot_id(worker.info)}
    for _ in range(_MOST_LOSSES):
        try:
            return measure()
        except Unreachable:
            _wait_for_device(worker, stop, tell)
        boots.add(_boot_id(worker.info))
        if len(boots) > 2:
            return [Result("crashed", _RESTARTED, emulated=plan.emulated) for plan in task.plans]
    raise Unreachable(
        f"the connection to {worker.device} keeps breaking: try another cable or network. {_RESUME}"
    )
