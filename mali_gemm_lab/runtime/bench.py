"""Measure plans on one device: build, run, check, and only then time."""

import time
from statistics import median

import pyopencl as cl

from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.protocol import Protocol
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.runtime.checking import Check, make_inputs
from mali_gemm_lab.runtime.discovery import Device
from mali_gemm_lab.runtime.executor import Execution
from mali_gemm_lab.runtime.memory import Workspace
from mali_gemm_lab.runtime.programs import BuildFailed
from mali_gemm_lab.runtime.stopping import StoppingRule, spread
from mali_gemm_lab.runtime.timing import BadTimer, calls_per_sample, time_launches

WARM_UP_S = 0.1
GUARD_BYTES = 4096


class WrongAnswer(RuntimeError):
    pass


class Bench:
    """Keeps the operands and reference answer of the latest job, for all its plans."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._held: tuple[Job, Workspace, Check] | None = None
        self._warm = False

    def _setting(self, job: Job) -> tuple[Workspace, Check]:
        if self._held is None or self._held[0] != job:
            self._held = None  # free the old buffers first
            inputs = make_inputs(job)
            self._held = (
                job,
                Workspace(self.device, inputs, guard=GUARD_BYTES),
                Check(job, inputs),
            )
        return self._held[1:]

    def measure(self, job: Job, plan: Plan, protocol: Protocol) -> Result:
        try:
            return self._measure(job, plan, protocol)
        except ConfigRefused as error:
            return Result("refused", "; ".join(error.reasons), emulated=plan.emulated)
        except BuildFailed as error:
            return Result("build_failed", str(error), emulated=plan.emulated)
        except (WrongAnswer, BadTimer) as error:
            self._held = None  # a wrong kernel may have written into the operands
            return Result("wrong", str(error), emulated=plan.emulated)
        except (cl.Error, MemoryError) as error:
            self._held = None
            return Result("crashed", f"{type(error).__name__}: {error}", emulated=plan.emulated)

    def _measure(self, job: Job, plan: Plan, protocol: Protocol) -> Result:
        workspace, check = self._setting(job)
        execution = Execution(workspace, plan)
        prepare_us, first_call_us, build_s = self._first_call(execution, check)
        self._warm_up(execution)

        calls = calls_per_sample(first_call_us, self.device.info.timer_resolution_ns)
        rule, stopped_by = StoppingRule(protocol.samples), ""
        samples: list[list[float]] = []
        while not stopped_by:
            samples += time_launches(execution, "run", rule.wanted(len(samples)), calls)
            totals = [sum(sample) for sample in samples]
            if min(totals) <= 0:
                raise BadTimer("the driver's profiling timer reports no time at all")
            stopped_by = rule.verdict(totals, sum(totals) * calls)

        low, middle, high = spread(totals)
        launches = dict(zip(execution.names("prepare"), prepare_us, strict=True))
        launches |= zip(
            execution.names("run"), map(median, zip(*samples, strict=True)), strict=True
        )
        return Result(
            "ok",
            time_us=middle,
            time_p20_us=low,
            time_p80_us=high,
            samples=len(samples),
            stopped_by=stopped_by,
            prepare_us=sum(prepare_us),
            build_s=build_s,
            launches={name: round(us, 4) for name, us in launches.items()},
            emulated=plan.emulated,
        )

    def _first_call(self, execution: Execution, check: Check) -> tuple[list[float], float, float]:
        """Run and check. Gives the prepare launches' times, the call's, and the seconds built."""
        start = time.perf_counter()
        [prepare_us] = time_launches(execution, "prepare", 1)
        [run_us] = time_launches(execution, "run", 1)
        build_s = execution.build_s
        if execution.first_use:
            # Some drivers finish compiling at the first launch.
            build_s += time.perf_counter() - start - (sum(prepare_us) + sum(run_us)) / 1e6
            [prepare_us] = time_launches(execution, "prepare", 1)
        dst, in_bounds = execution.result()
        if fault := check.fault(dst) or ("" if in_bounds else "the kernel wrote past dst's end"):
            raise WrongAnswer(fault)
        return prepare_us, sum(run_us), build_s

    def _warm_up(self, execution: Execution) -> None:
        """Give the clock governor time to respond, once."""
        end = time.perf_counter() + WARM_UP_S
        while not self._warm and time.perf_counter() < end:
            time_launches(execution, "run", 1)
        self._warm = True
