"""Time every config of some families back to back, as a program in use would call them.

`lab.tune` ranks by profiling events, which on NVIDIA add a few microseconds to each launch.
"""

import math
import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from statistics import median

import loky
from back_to_back import Inputs, OpenCL

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.backends.opencl import program_cache
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.measuring.execution import Execution
from mali_gemm_lab.measuring.executor import BuildFailed

GLANCE_US, SECOND_LOOK_US = 400, 1000
MOST_CALLS = 150
LEADERS = 8


def plans_of(problem: lab.Problem, configs: Iterable, info: object) -> dict:
    plans, job = {}, Job.measuring(problem)
    for config in configs:
        if config.suits(problem) and config.is_promising(problem, info):
            with suppress(lab.ConfigRefused):
                plans[config] = families.plan(config, job, info)
    return plans


def _compile(device: str, program: Program) -> None:
    with suppress(BuildFailed):  # timing it meets the same fault
        lab.device(device).programs.get(program)


def build_ahead(problems: Iterable, configs: list, opencl: OpenCL) -> None:
    """Fill the cache of binaries on every core. A GPU's few hundred builds take most of a run."""
    info = opencl.device.info
    plans = (plan for problem in problems for plan in plans_of(problem, configs, info).values())
    programs = {program for plan in plans for program in plan.programs}
    program_cache.PROGRAMS_KEPT += len(programs)
    with loky.ProcessPoolExecutor() as builders:
        list(builders.map(partial(_compile, info.platform), programs))


def time_all(problem: lab.Problem, configs: Iterable, opencl: OpenCL, inputs: Inputs) -> dict:
    """Microseconds by config. The results are not checked: check the one that you take."""
    plans, workspace = plans_of(problem, configs, opencl.device.info), opencl.workspace(inputs)
    times: dict = {}

    def timed(plan: object, for_us: float, turns: int = 1) -> float:
        try:
            run = opencl.timer(Execution(workspace, plan))
        except lab.ConfigRefused:
            return math.inf
        except BuildFailed as error:
            warnings.warn(f"a config does not build: {error}", stacklevel=1)
            return math.inf
        # All get as many calls, so that the cost of waiting for the last is the same for all.
        calls = min(MOST_CALLS, math.ceil(for_us / min(times.values(), default=for_us)))
        return median(run(calls) for _ in range(turns))

    for plan in dict.fromkeys(plans.values()):
        times[plan] = timed(plan, GLANCE_US)
    for plan in list(times)[:LEADERS]:  # these ran before the pace was known
        times[plan] = timed(plan, GLANCE_US)
    leaders = sorted(times, key=times.get)[:LEADERS]
    times |= {plan: timed(plan, SECOND_LOOK_US, turns=3) for plan in leaders}
    workspace.clear()
    return {config: times[plan] for config, plan in plans.items() if times[plan] < math.inf}
