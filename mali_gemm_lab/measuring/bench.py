"""Measure plans on one device: build, run, check, time, and check again."""

import math
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.result import Result, Status, now
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.core.verdict import FEWEST_PAIRS, paired_interval
from mali_gemm_lab.measuring import memory_needs
from mali_gemm_lab.measuring.cache_flusher import CacheFlusher
from mali_gemm_lab.measuring.checking.audit import Audit, WrongAnswer
from mali_gemm_lab.measuring.checking.check import Check, make_inputs
from mali_gemm_lab.measuring.execution import BadTimer, Execution
from mali_gemm_lab.measuring.executor import BuildFailed, DriverError, Executor, Pending
from mali_gemm_lab.measuring.final_rule import FinalRule
from mali_gemm_lab.measuring.stopping_rule import StoppingRule
from mali_gemm_lab.measuring.trial import Trial
from mali_gemm_lab.measuring.workspace import Workspace

WARM_UP_S = 0.1
COOL_DOWN_S = 5.0  # after this long without a launch, the governor has dropped the clock again
# After the buffers are filled again, a shorter call runs from colder caches than it would in use.
_WARMED_CALL_US = 10_000
# Reading the system's limits takes longer than measuring a small point.
_UNCHECKED_ALLOCATION_BYTES = 2**22
_LARGE_REMOTE_BYTES = 2**25


@dataclass
class _LoadedJob:
    job: Job
    workspace: Workspace
    check: Check
    best_us: float = float("inf")


def _speedups(turns_us: Sequence[Sequence[float]], place: int) -> dict[str, list[float]]:
    """Bounds on one plan's speed-up over each of the others, rounded outwards."""
    speedups = {}
    for other, base_us in enumerate(turns_us):
        if other != place and len(base_us) >= FEWEST_PAIRS:
            low, high = paired_interval(base_us, turns_us[place])
            speedups[str(other)] = [math.floor(low * 1e4) / 1e4, math.ceil(high * 1e4) / 1e4]
    return speedups


def _wait_for(awaited: deque[Pending[None]]) -> None:
    while awaited:
        awaited.popleft()()


class Bench:
    """Keeps the operands and reference answer of the latest job, for all its plans."""

    def __init__(self, executor: Executor) -> None:
        self.executor = executor
        self._loaded: _LoadedJob | None = None
        self._last_launch = -float("inf")

    @cached_property
    def flusher(self) -> CacheFlusher:
        return CacheFlusher(self.executor)

    def load(self, job: Job) -> _LoadedJob:
        if self._loaded is None or self._loaded.job != job:
            self.release()
            memory_needs.require_room_for_job(
                job, self.executor.info, self.executor.memory_limits()
            )
            inputs = make_inputs(job)
            workspace = Workspace(self.executor, inputs, guarded=True)
            self._loaded = _LoadedJob(job, workspace, Check(job, inputs))
        return self._loaded

    def release(self) -> None:
        if self._loaded:
            self._loaded.workspace.clear()
        self._loaded = None

    @contextmanager
    def blaming_the_machine_for_memory(self, job: Job) -> Iterator[None]:
        """Turn a failed allocation into a MachineFault."""
        try:
            yield
        except MemoryError as error:
            self.release()
            raise memory_needs.ran_out(job, self.executor.info, error) from None

    def measure(self, job: Job, plan: Plan, protocol: TimingProtocol) -> Result:
        return self.run(Task(job, (plan,), protocol))[0]

    def run(self, task: Task) -> list[Result]:
        """If one plan fails, all get its failure: a final without it would not be fair."""
        status: Status
        try:
            with self.blaming_the_machine_for_memory(task.job):
                results = [self._alone(task)] if len(task.plans) == 1 else self._final(task)
        except ConfigRefused as error:
            status, reason = "refused", "; ".join(error.reasons)
        except BuildFailed as error:
            status, reason = "build_failed", str(error)
        except (WrongAnswer, BadTimer) as error:
            self.release()  # a wrong kernel may have written into the operands
            status, reason = "wrong", str(error)
        except DriverError as error:
            self.release()
            status, reason = "crashed", str(error)
        else:
            self._last_launch = time.monotonic()
            reading = self.executor.read_sensors()._asdict()
            return [replace(result, **reading) for result in results]
        return [Result(status, reason, emulated=plan.emulated) for plan in task.plans]

    def _alone(self, task: Task) -> Result:
        start, loaded = time.perf_counter(), self.load(task.job)
        trial, audit = self._checked(task, task.plans[0])
        # The launch and check after the samples take about as long as those before them.
        left_s = task.limit_s - 2 * (time.perf_counter() - start - trial.execution.build_s)
        rival_us = None if task.rival_us is None else min(task.rival_us, loaded.best_us)
        rule = StoppingRule(task.protocol.samples, trial.call_us, rival_us, left_s / 2 * 1e6)
        start, stopped_by, fetched = time.perf_counter(), "", None
        while not stopped_by:
            samples = trial.start(rule.wanted(len(trial.samples)))
            if self.executor.info.remote:  # these may be the last, and a known result is not sent
                fetched = audit.fetch_result()
            samples()
            stopped_by = rule.verdict(trial.totals, (time.perf_counter() - start) * 1e6)
        audit.after_timed_launches(trial.execution.launch, fetched)
        result = trial.result(stopped_by, trial.totals)
        loaded.best_us = min(loaded.best_us, result.time_us or loaded.best_us)
        return result

    def _final(self, task: Task) -> list[Result]:
        """The plans take turns, so that drift and disturbances fall on all alike."""
        rule, start = FinalRule(task.protocol.samples, task.patience_s), time.perf_counter()
        trials, audits = zip(*(self._checked(task, plan) for plan in task.plans), strict=True)
        turns_us = [trial.turns_us for trial in trials]
        awaited: deque[Pending[None]] = deque()
        for round_number in count():
            if rule.may_end(round_number):
                _wait_for(awaited)
                if rule.is_over(turns_us, time.perf_counter() - start):
                    break
            for place in rule.order(len(trials), round_number):
                trial = trials[place]
                trial.execution.set_up_again(warm=trial.call_us < _WARMED_CALL_US)
                awaited.append(trial.start(rule.samples(trial.call_us, round_number)))
                awaited.append(audits[place].between_turns())
                if not self.executor.info.remote:  # where waiting costs no round trip
                    _wait_for(awaited)
        for trial, audit in zip(trials, audits, strict=True):
            trial.execution.set_up_again(warm=True)
            trial.execution.launch()
            audit.after_timed_launches(trial.execution.launch)
        ended_at = now()
        return [
            replace(
                trial.result("final", trial.turns_us),
                speedups=_speedups(turns_us, place),
                measured_at=ended_at,
            )
            for place, trial in enumerate(trials)
        ]

    def _make_room(self, loaded: _LoadedJob, plan: Plan) -> None:
        """Look before allocating: some drivers abort when they cannot, and Linux kills."""
        job, info, workspace = loaded.job, self.executor.info, loaded.workspace
        new_bytes = workspace.bytes_to_allocate(plan)
        if info.remote and new_bytes >= _LARGE_REMOTE_BYTES:
            workspace.clear()  # what earlier plans left must not count against this one
        if not info.shares_host_memory or new_bytes < _UNCHECKED_ALLOCATION_BYTES:
            return
        if not memory_needs.has_room_for_buffers(job, new_bytes, self.executor.memory_limits()):
            workspace.clear()  # what earlier plans left must not count against this one
            memory_needs.require_room_for_plan(job, plan, info, self.executor.memory_limits())

    def _checked(self, task: Task, plan: Plan) -> tuple[Trial, Audit]:
        loaded = self.load(task.job)
        self._make_room(loaded, plan)
        execution = Execution(loaded.workspace, plan)
        prepared, ran = execution.start("prepare"), execution.start("run")
        audit = Audit(plan, loaded.workspace, loaded.check)
        audit.after_first_launch()
        [prepare_us], [run_us] = prepared(), ran()
        if time.monotonic() - self._last_launch > COOL_DOWN_S:
            end = time.perf_counter() + WARM_UP_S - sum(run_us) / 1e6
            while time.perf_counter() < end:
                [run_us] = execution.time("run")
        self._last_launch = time.monotonic()
        flush = self.flusher.flush if task.protocol.cold else None
        return Trial(execution, prepare_us, sum(run_us), flush), audit
