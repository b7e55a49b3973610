"""Measure plans on one device: build, run, check, and only then time."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

import pyopencl as cl

from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.protocol import Protocol
from mali_gemm_lab.core.result import Result, Status
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.runtime.checking import Check, make_inputs
from mali_gemm_lab.runtime.discovery import Device
from mali_gemm_lab.runtime.executor import Execution
from mali_gemm_lab.runtime.flushing import CacheFlusher
from mali_gemm_lab.runtime.memory import Workspace
from mali_gemm_lab.runtime.programs import BuildFailed
from mali_gemm_lab.runtime.sensors import Sensors
from mali_gemm_lab.runtime.stopping import StoppingRule
from mali_gemm_lab.runtime.timing import BadTimer, time_launches
from mali_gemm_lab.runtime.trial import Trial

WARM_UP_S = 0.1
COOL_DOWN_S = 5.0  # after this long without a launch, the governor has dropped the clock again
GUARD_BYTES = 4096
FINAL_ROUNDS = 5
FINAL_TURN_US = 10_000


class WrongAnswer(RuntimeError):
    pass


@dataclass
class _Setting:
    job: Job
    workspace: Workspace
    check: Check
    best_us: float = float("inf")


class Bench:
    """Keeps the operands and reference answer of the latest job, for all its plans."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._sensors = Sensors(device.info)
        self._setting: _Setting | None = None
        self._last_launch = -float("inf")

    @cached_property
    def flusher(self) -> CacheFlusher:
        return CacheFlusher(self.device)

    def load(self, job: Job) -> _Setting:
        if self._setting is None or self._setting.job != job:
            self.release()
            inputs = make_inputs(job)
            workspace = Workspace(self.device, inputs, guard=GUARD_BYTES)
            self._setting = _Setting(job, workspace, Check(job, inputs))
        return self._setting

    def release(self) -> None:
        self._setting = None

    def measure(self, job: Job, plan: Plan, protocol: Protocol) -> Result:
        return self.run(Task(job, (plan,), protocol))[0]

    def run(self, task: Task) -> list[Result]:
        """A failure of one plan is the result of all: a final without it would not be fair."""
        status: Status
        try:
            results = [self._alone(task)] if len(task.plans) == 1 else self._final(task)
        except ConfigRefused as error:
            status, reason = "refused", "; ".join(error.reasons)
        except BuildFailed as error:
            status, reason = "build_failed", str(error)
        except (WrongAnswer, BadTimer) as error:
            self.release()  # a wrong kernel may have written into the operands
            status, reason = "wrong", str(error)
        except (cl.Error, MemoryError) as error:
            self.release()
            status, reason = "crashed", f"{type(error).__name__}: {error}"
        else:
            self._last_launch = time.monotonic()
            reading = self._sensors.read()._asdict()
            return [replace(result, **reading) for result in results]
        return [Result(status, reason, emulated=plan.emulated) for plan in task.plans]

    def _alone(self, task: Task) -> Result:
        start, setting = time.perf_counter(), self.load(task.job)
        trial = self._checked(task, task.plans[0])
        left_s = task.limit_s - (time.perf_counter() - start - trial.execution.build_s)
        rival_us = None if task.rival_us is None else min(task.rival_us, setting.best_us)
        rule = StoppingRule(task.protocol.samples, trial.call_us, rival_us, left_s / 2 * 1e6)
        start, stopped_by = time.perf_counter(), ""
        while not stopped_by:
            trial.sample(rule.wanted(len(trial.samples)))
            stopped_by = rule.verdict(trial.totals, (time.perf_counter() - start) * 1e6)
        result = trial.result(stopped_by)
        setting.best_us = min(setting.best_us, result.time_us or setting.best_us)
        return result

    def _final(self, task: Task) -> list[Result]:
        """The plans take turns, so that drift in clock and heat falls on all alike."""
        trials: list[Trial | None] = [None] * len(task.plans)
        fixed = task.protocol.samples
        rounds = min(FINAL_ROUNDS, fixed or FINAL_ROUNDS)
        for turn in range(rounds):
            for index in sorted(range(len(trials)), key=lambda i: (i - turn) % len(trials)):
                # The plans share buffers, so each turn starts by packing and checking again.
                trial, earlier = self._checked(task, task.plans[index]), trials[index]
                trial.samples = earlier.samples if earlier else []
                affordable = min(5, max(1, int(FINAL_TURN_US / max(trial.call_us, 1))))
                trial.sample((fixed + turn) // rounds if fixed else affordable)
                trials[index] = trial
        return [trial.result("final") for trial in trials if trial]

    def _checked(self, task: Task, plan: Plan, may_repeat: bool = True) -> Trial:
        setting = self.load(task.job)
        execution = Execution(setting.workspace, plan)
        [prepare_us] = time_launches(execution, "prepare", 1)
        [run_us] = time_launches(execution, "run", 1)
        dst, in_bounds = execution.result()
        if fault := setting.check.fault(dst) or (
            "" if in_bounds else "a write went past dst's end"
        ):
            # An earlier kernel may have written into the operands after its own check.
            if may_repeat and setting.workspace.drop_damaged_inputs():
                return self._checked(task, plan, may_repeat=False)
            raise WrongAnswer(fault)
        if time.monotonic() - self._last_launch > COOL_DOWN_S:
            end = time.perf_counter() + WARM_UP_S - sum(run_us) / 1e6
            while time.perf_counter() < end:
                [run_us] = time_launches(execution, "run", 1)
        self._last_launch = time.monotonic()
        flush = self.flusher.flush if task.protocol.cold else None
        return Trial(plan, execution, prepare_us, sum(run_us), execution.build_s, flush)
