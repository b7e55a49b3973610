"""A child process that holds a device, so that a driver's crash or hang costs only one point."""

import os
import queue
import re
import threading
import time
import warnings
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

import loky

from mali_gemm_lab.backends.opencl.build_folder import check_room_to_build
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.sweeps.local import service
from mali_gemm_lab.sweeps.stop import Stop

START_LIMIT_S = 300.0  # the first start runs each device's self-test
POLL_S = 0.05
# A point that is nearly done is worth this wait: killing the worker also loses its builds.
STOP_GRACE_S = 0.25
# A longer gap between polls means that the worker was suspended too, as by Ctrl-Z.
_LONGEST_POLL_S = 0.5
_ENVIRONMENT = {
    # A BLAS's threads spin after the reference answer, and would slow a CPU device's launches.
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # loky would replace a worker that has grown by 300 MB, which operands and builds do by design.
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",
}

_Answer = TypeVar("_Answer")


class WorkerDied(Exception):
    """The process ended by itself; the message says how."""

    @property
    def killed(self) -> bool:
        """By another process or by the system, since no fault in a kernel raises this signal."""
        return "SIGKILL" in str(self)


class WorkerHung(Exception):
    """The process was killed at its time limit."""


@cache
def _births(pid: int) -> "queue.SimpleQueue[Callable[[], None]]":
    """The system kills a worker when the thread that started it ends, so this one never does."""
    requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            requests.get()()

    threading.Thread(target=serve, name="mali-gemm-lab workers", daemon=True).start()
    return requests


def _cause_of_death(error: Exception) -> str:
    found = re.search(r"exit codes of the workers are \{(.+?)\}", str(error))
    return f"the worker process ended with {found[1]}" if found else "the worker process ended"


class Worker:
    """Starts its process when first called, and again after a death. One caller at a time."""

    def __init__(self, device: str | int | None) -> None:
        self.device = device
        self.info: DeviceInfo | None = None
        self.lives = 0  # how many processes it has had
        self._pool: Any = None
        self._opening: futures.Future[tuple[int, DeviceInfo]] | None = None

    @property
    def running(self) -> bool:
        return self._pool is not None

    def start(self) -> None:
        """Begin starting the process, without waiting for it."""
        if self.running:
            return
        born: futures.Future[Any] = futures.Future()

        def spawn() -> None:
            try:
                pool = loky.ProcessPoolExecutor(
                    1, initializer=service.serve_only, initargs=(os.getpid(),), env=_ENVIRONMENT
                )
                born.set_result((pool, pool.submit(service.open_device, self.device, self.info)))
            except Exception as error:
                born.set_exception(error)

        _births(os.getpid()).put(spawn)
        self._pool, self._opening = born.result()
        self.lives += 1

    def open(self, stop: Stop) -> DeviceInfo:
        self.start()
        if self._opening is not None or self.info is None:
            try:
                assert self._opening is not None
                self.device, self.info = self._wait(self._opening, START_LIMIT_S, stop)
            except (WorkerDied, WorkerHung) as error:
                check_room_to_build()
                cause = str(error) or f"no answer within {START_LIMIT_S:g} s"
                raise NoDevice(
                    f"the OpenCL driver failed while starting ({cause}). "
                    "`mali-gemm-lab doctor` tells more."
                ) from None
            self._opening = None
        return self.info

    def call(
        self, limit_s: float, stop: Stop, function: Callable[..., _Answer], *args: Any
    ) -> _Answer:
        """Raises WorkerDied, WorkerHung or Stopped, and then no process is left."""
        self.open(stop)
        try:
            answer = self._pool.submit(function, *args)
        except loky.BrokenProcessPool as error:
            self.kill()
            raise WorkerDied(_cause_of_death(error)) from None
        return self._wait(answer, limit_s, stop)

    def _wait(self, answer: "futures.Future[_Answer]", limit_s: float, stop: Stop) -> _Answer:
        left_s, last = limit_s, time.monotonic()
        try:
            while True:
                with suppress(futures.TimeoutError):
                    return answer.result(POLL_S)
                if stop.due:
                    with suppress(futures.TimeoutError):
                        return answer.result(STOP_GRACE_S)
                    stop.check()
                now = time.monotonic()
                left_s, last = left_s - min(now - last, _LONGEST_POLL_S), now
                if left_s < 0:
                    raise WorkerHung
        except loky.BrokenProcessPool as error:
            self.kill()
            raise WorkerDied(_cause_of_death(error)) from None
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        pool, self._pool, self._opening = self._pool, None, None
        if pool is not None:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                # A process stuck inside a driver may not die at once, so do not wait for it.
                pool.shutdown(wait=False, kill_workers=True)
