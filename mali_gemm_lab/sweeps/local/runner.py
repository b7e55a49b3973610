"""Run tasks through a worker of this machine. Any fault of a kernel or driver becomes a Result."""

import itertools
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property

from mali_gemm_lab.backends.devices import DeviceChoice, address_of
from mali_gemm_lab.backends.opencl import Device
from mali_gemm_lab.backends.opencl.build_folder import check_room_to_build
from mali_gemm_lab.backends.opencl.discovery import listed_devices
from mali_gemm_lab.backends.opencl.program_cache import PROGRAMS_KEPT
from mali_gemm_lab.core.address import as_address, is_address
from mali_gemm_lab.core.errors import MachineFault, NoDevice, Unreachable
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.result import Result, Status
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.verdict import FEWEST_PAIRS
from mali_gemm_lab.measuring.bench import WARM_UP_S
from mali_gemm_lab.processes.child import POLL_S, Child
from mali_gemm_lab.processes.failures import Crashed, Failed, TimedOut
from mali_gemm_lab.sweeps.device_in_use import holding_a_device
from mali_gemm_lab.sweeps.local import service
from mali_gemm_lab.sweeps.local.builders import Builders
from mali_gemm_lab.sweeps.local.launch_log import LaunchLog
from mali_gemm_lab.sweeps.local.pacer import Pacer
from mali_gemm_lab.sweeps.local.reconnection import despite_lost_links
from mali_gemm_lab.sweeps.local.worker import Worker
from mali_gemm_lab.sweeps.stored_failures import BUILD_LIMIT_S, BUILD_TIMEOUT_REASON, timeout_reason

TASKS_AHEAD = 128
LOAD_LIMIT_S = 600.0
REST_LIMIT_S = 10.0
_OUT_OF_MEMORY = (
    "the system killed the process that measures, as it does when memory runs out. Close other "
    "programs or use a smaller problem, and run the same command again"
)
# A worker sees the environment of its start, so a change in these needs a new one.
_SETTINGS = ("MALI_GEMM_LAB_", "OCL_", "OPENCL_", "POCL_", "RUSTICL_")


def _ended(crash: Crashed) -> str:
    return f"the worker process ended ({crash.cause})"


def _failed(task: Task, status: Status, reason: str) -> list[Result]:
    return [Result(status, reason, emulated=plan.emulated) for plan in task.plans]


@contextmanager
def _held(lock: threading.Lock, stop: Stop) -> Iterator[None]:
    while not lock.acquire(timeout=POLL_S):
        stop.check()
    try:
        yield
    finally:
        lock.release()


class LocalRunner:
    """Its worker outlives a sweep, so that the next finds the driver and builds loaded."""

    def __init__(self, device: str | int | None, stop: Stop) -> None:
        self._worker = Worker(device)
        self.info = self._worker.open(stop)
        self._turn = threading.Lock()
        self._builders: Builders | None = None
        self.lost = False  # the device was gone when a worker last started
        self._process: Child | None = None  # the one that `_loaded` and `_job` are about
        self._loaded: dict[Program, None] = {}
        self._job: Job | None = None
        self._log: LaunchLog
        self._tell: Callable[[str], object]
        self._stop = stop  # of the latest `run`: a cluster's calls share one reservation
        self._fatal_builds: dict[tuple[Program, ...], Result] = {}

    @cached_property
    def _pacer(self) -> Pacer:
        return Pacer(
            self.info,
            lambda task: self._measured(task, (), self._stop),
            lambda seconds: self._stop.sleep(seconds),
            lambda message: self._tell(message),
        )

    @contextmanager
    def reserved(
        self, stop: Stop, tell: Callable[[str], object] = print
    ) -> Iterator["LocalRunner"]:
        """Sweeps in other threads wait: they would spoil each other's times."""
        with _held(self._turn, stop):
            self._tell = tell
            try:
                with holding_a_device(), closing(LaunchLog(self.info)) as self._log:
                    yield self
            finally:
                self._rest()

    def _close_builders(self) -> None:
        if self._builders is not None:
            self._builders.close()
        self._builders = None

    def _rest(self) -> None:
        self._close_builders()
        self._job = None
        self._fatal_builds.clear()
        if self._worker.child.running:
            with suppress(Failed, NoDevice, MachineFault):
                self._worker.call(REST_LIMIT_S, Stop(), service.rest)

    def is_gone(self, stop: Stop) -> bool:
        """A phone may have been unplugged since the last sweep, or another put in its place."""
        if self.info.remote and self._turn.acquire(blocking=False):
            try:
                self._worker.call(REST_LIMIT_S, stop, service.ping)
            except (Failed, NoDevice):
                self.lost = True
            finally:
                self._turn.release()
        return self.lost

    def close(self) -> None:
        with self._turn:
            self._worker.child.close()

    def run(self, tasks: Iterable[Task], stop: Stop) -> Iterator[tuple[Task, list[Result]]]:
        """Call this inside `reserved`."""
        source, self._stop = iter(tasks), stop
        ahead = deque(itertools.islice(source, TASKS_AHEAD))
        while ahead:
            stop.check()
            task = ahead.popleft()
            if not task.remeasure and (reason := self._log.verdict(task)):
                results = _failed(task, "crashed", reason)
            else:
                results = self._measured(task, ahead, stop)
                results = self._pacer.paced(task, results) if self.info.remote else results
            self._log.forget(task)
            yield task, results
            ahead.extend(itertools.islice(source, 1))

    def _measured(self, task: Task, ahead: Iterable[Task], stop: Stop) -> list[Result]:
        def measure() -> list[Result]:
            return self._outcome(task, self._build_ahead(task, ahead, stop), stop)

        if not self.info.remote:
            return measure()
        return despite_lost_links(measure, task, self._worker, stop, self._tell)

    def _unloaded(self, programs: Iterable[Program]) -> tuple[Program, ...]:
        if self._process is not self._worker.child.process or not self._worker.child.running:
            self._loaded.clear()
            self._process, self._job = self._worker.child.process, None
        return tuple(program for program in programs if program not in self._loaded)

    def _build_ahead(self, task: Task, ahead: Iterable[Task], stop: Stop) -> float:
        needed = self._unloaded(task.programs)
        if not needed or task.programs in self._fatal_builds:
            return 0.0
        self._builders = self._builders or Builders(self._worker, self.info)
        upcoming = self._unloaded({p: None for later in ahead for p in later.programs})
        try:
            return self._builders.build(needed, upcoming, stop)
        except Stopped:
            self._close_builders()  # or they would still hold the worker when the next task comes
            raise

    def _outcome(self, task: Task, build_s: float, stop: Stop) -> list[Result]:
        if failed := self._fatal_builds.get(task.programs):
            return [failed] * len(task.plans)
        fresh = not self._worker.child.running
        results = self._attempt(task, stop, conclusive=fresh)
        # An earlier kernel may have damaged this process, so only a crash in a fresh one counts.
        if results[0].status == "crashed" and not fresh:
            # If the device is gone too, the crash is stored, so that a resumed sweep gets past it.
            try:
                results = self._attempt(task, stop, conclusive=True)
            except Unreachable:
                raise
            except NoDevice:
                pass
        if results[0].build_s is not None:
            results[0] = replace(results[0], build_s=results[0].build_s + build_s)
        return results

    def _attempt(self, task: Task, stop: Stop, conclusive: bool) -> list[Result]:
        try:
            self._worker.open(stop)
        except NoDevice as error:
            self.lost = not isinstance(error, Unreachable)  # `is_gone` looks for itself
            raise
        results = self._measure(task, stop, conclusive)
        if results[0].status == "crashed":
            self._worker.child.close()  # a context is rarely usable after an error
        if results[0].status not in ("ok", "refused"):
            check_room_to_build()
        return results

    def _measure(self, task: Task, stop: Stop, conclusive: bool) -> list[Result]:
        self._fatal_builds.pop(task.programs, None)
        try:
            build_s = self._build(task, stop)
        except Crashed as crash:
            return self._fatal_build(task, "crashed", f"{_ended(crash)} while building")
        except TimedOut:
            return self._fatal_build(task, "timeout", BUILD_TIMEOUT_REASON)
        turns = len(task.plans) * FEWEST_PAIRS if len(task.plans) > 1 else 1
        try:
            if task.job != self._job:
                self._worker.call(LOAD_LIMIT_S, stop, service.load, task.job, task.protocol.cold)
            with self._log.running(task):
                limit_s = task.limit_s * turns + task.patience_s + WARM_UP_S
                results = self._worker.call(limit_s, stop, service.run, task)
        except Crashed as crash:
            if crash.killed and conclusive:
                raise MachineFault(_OUT_OF_MEMORY) from None
            return _failed(task, "crashed", _ended(crash))
        except TimedOut:
            return _failed(task, "timeout", timeout_reason(task.limit_s))
        # The worker drops its operands after a wrong answer.
        self._job = None if results[0].status == "wrong" else task.job
        if results[0].build_s is not None:
            results[0] = replace(results[0], build_s=results[0].build_s + build_s)
        return results

    def _fatal_build(self, task: Task, status: Status, reason: str) -> list[Result]:
        """Other problems need the same programs, and must not crash or wait for them again."""
        results = _failed(task, status, reason)
        self._fatal_builds[task.programs] = results[0]
        return results

    def _build(self, task: Task, stop: Stop) -> float:
        """`_loaded` mirrors the worker's cache, to skip the call when that has every program."""
        unloaded = self._unloaded(task.programs)
        build_s = self._worker.call(BUILD_LIMIT_S, stop, service.build, unloaded) if unloaded else 0
        for program in task.programs:
            self._loaded.pop(program, None)
            self._loaded[program] = None
        while len(self._loaded) > PROGRAMS_KEPT // 2:
            del self._loaded[next(iter(self._loaded))]
        return build_s


_runners: dict[tuple[int, str | int | None], tuple[dict[str, str], LocalRunner]] = {}
# One for each device, so that a board that does not answer holds up no other.
_opening: dict[tuple[int, str | int | None], threading.Lock] = {}


def local_runner(device: DeviceChoice, stop: Stop) -> LocalRunner:
    """The runner of a device. This process never loads the driver itself."""
    choice: str | int | None = address_of(device) or (None if device is None else str(device))
    if isinstance(device, Device):
        choice = listed_devices().index(device)
    elif is_address(choice):
        choice = str(as_address(str(choice)))  # a mistake is a ValueError, and starts no worker
    key = os.getpid(), choice
    settings = {name: value for name, value in os.environ.items() if name.startswith(_SETTINGS)}
    with _held(_opening.setdefault(key, threading.Lock()), stop):
        if key in _runners and (_runners[key][0] != settings or _runners[key][1].is_gone(stop)):
            _runners.pop(key)[1].close()
        if key not in _runners:
            _runners[key] = (settings, LocalRunner(key[1], stop))
        return _runners[key][1]
