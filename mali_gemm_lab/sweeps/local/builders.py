"""Compile programs into the binary cache on spare cores, ahead of the worker that measures."""

import queue
from collections.abc import Iterable
from concurrent import futures

import loky

from mali_gemm_lab.backends import binary_cache
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import MachineFault, NoDevice
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.processes.child import POLL_S
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.sweeps.local import service
from mali_gemm_lab.sweeps.local.worker import Worker
from mali_gemm_lab.sweeps.stored_failures import BUILD_LIMIT_S

# Each builder holds a compiler and a context: about this much memory.
_BUILDER_BYTES = 2**30
_MOST_BUILDERS = 12
_MOST_REMOTE_BUILDERS = 2  # more would heat a phone
# Starting a builder costs about as much as one build.
_FEWEST_PROGRAMS = 4
_PROGRAMS_PER_CPU_BUILDER = 8


def builder_count(device: DeviceInfo) -> int:
    """A GPU's timings need one core. A CPU's need all, so its builders work between timings."""
    cores, most = loky.cpu_count(), _MOST_BUILDERS
    if device.remote:
        cores, most = device.remote.cores, _MOST_REMOTE_BUILDERS
    return max(1, min(cores - (device.kind == "gpu"), most, device.memory_bytes // _BUILDER_BYTES))


class Builders:
    def __init__(self, measurer: Worker, device: DeviceInfo) -> None:
        self._device = device
        self._between_timings = device.kind != "gpu"
        self._count = builder_count(device)
        self._own = [Worker(measurer.device) for _ in range(self._count - self._between_timings)]
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in [measurer] * self._between_timings + self._own:
            self._idle.put(worker)
        self._threads = futures.ThreadPoolExecutor(self._count, "mali-gemm-lab builder")
        self._builds: dict[Program, futures.Future[float]] = {}
        self._closing = Stop()
        # The first burst is short, so that the first results come soon.
        self._burst = max(_FEWEST_PROGRAMS, 2 * self._count)

    def _compile(self, program: Program) -> float:
        worker = self._idle.get()
        try:
            self._closing.check()
            return worker.call(BUILD_LIMIT_S, self._closing, service.compile_ahead, program)
        except (Failed, NoDevice, MachineFault, Stopped):
            return 0.0  # the measuring worker meets the same fault, and reports it
        finally:
            self._idle.put(worker)

    def _missing(self, programs: Iterable[Program]) -> list[Program]:
        fresh = (program for program in programs if program not in self._builds)
        return [program for program in fresh if not binary_cache.has(self._device, program)]

    def build(self, needed: Iterable[Program], upcoming: Iterable[Program], stop: Stop) -> float:
        """Return once `needed` are built, or left to the measurer. Gives their compile seconds."""
        needed = list(needed)
        if not self._own:
            return 0.0
        missing = self._missing(needed)
        if missing or not self._between_timings:
            missing = self._missing(dict.fromkeys([*missing, *upcoming]))
            if self._between_timings:
                missing = missing[: self._burst]
                self._burst = min(2 * self._burst, _PROGRAMS_PER_CPU_BUILDER * self._count)
            if len(missing) >= _FEWEST_PROGRAMS or self._own[0].child.running:
                self._builds |= {p: self._threads.submit(self._compile, p) for p in missing}
        own = [self._builds[program] for program in needed if program in self._builds]
        awaited = list(self._builds.values()) if self._between_timings else own
        while futures.wait(awaited, POLL_S).not_done:
            stop.check()
        return sum(self._builds.pop(p).result() for p in needed if p in self._builds)

    def close(self) -> None:
        self._closing.request()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._own:
            worker.child.close()
