"""What a Dask worker does when asked: it measures through a LocalRunner, one call at a time."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from importlib.metadata import version

import distributed

from mali_gemm_lab.backends.opencl.pocl.setup import with_automatic_setup
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.measuring.machine.device_turns import turn_on
from mali_gemm_lab.measuring.machine.memory_limits import with_current_limits
from mali_gemm_lab.sweeps.local.runner import LocalRunner, local_runner

# Results go back this often, so a lost board or client costs no more than this and one point.
REPORT_EVERY_S = 0.5
# A client may vanish without a word, so silence is what ends a sweep here.
REST_AFTER_S = 5.0


def _once_unwanted() -> Stop:
    """Due once Dask has dropped the calling task: its client has stopped, or is gone."""
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return Stop(when=lambda: task.state == "cancelled")


class _HeldRunner:
    """Keeps the runner reserved between calls, and with it the operands and builders."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._held = ExitStack()
        self._runner: LocalRunner | None = None
        self._device: str | None = None
        self._alarm: threading.Timer | None = None

    @contextmanager
    def runner(self, device: str | None, stop: Stop) -> Iterator[LocalRunner]:
        with self._turn:
            if self._alarm is not None:
                self._alarm.cancel()
            try:
                if self._runner is None or device != self._device:
                    self._release()
                    runner = with_automatic_setup(lambda: local_runner(device, stop))
                    self._runner = self._held.enter_context(runner.reserved(stop))
                    self._device = device
                yield self._runner
            finally:
                self._alarm = threading.Timer(REST_AFTER_S, self._rest)
                self._alarm.daemon = True
                self._alarm.start()

    def _rest(self) -> None:
        with self._turn:
            if self._alarm is threading.current_thread():
                self._release()

    def _release(self) -> None:
        self._runner = None
        self._held.close()


_held = _HeldRunner()


def describe(device: str | None, release: str) -> DeviceInfo | None:
    if (own := version("mali_gemm_lab")) != release:
        raise NoDevice(f"it has mali_gemm_lab {own}: install {release}, as on the client")
    stop = _once_unwanted()
    with suppress(Stopped), _held.runner(device, stop) as runner:
        return with_current_limits(runner.info)
    return None


def measure(device: str | None, info: DeviceInfo, tasks: Sequence[Task]) -> list[list[Result]]:
    """The results of the first few tasks. The others tell the builders what comes next."""
    stop = _once_unwanted()
    done = []
    # The turn is taken for each call, so that workers which share a device alternate.
    with (
        suppress(Stopped),
        _held.runner(device, stop) as runner,
        turn_on(runner.info, lambda: None, stop.check),
    ):
        # A board may come back at its old address with another driver.
        if (runner.info.name, runner.info.driver) != (info.name, info.driver):
            raise NoDevice(f"its device is now {runner.info}")
        due = time.monotonic() + REPORT_EVERY_S
        for _, results in runner.run(tasks, stop):
            done.append(results)
            if time.monotonic() > due:
                break
    return done
