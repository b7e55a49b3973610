"""The fastest measured config of each product, planned for the device that measured it."""

import warnings
from dataclasses import dataclass, replace

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.current_rows import case_numbers, current_rows, oldest_first
from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.backends.devices import Device
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.formats.measured_device import check_one_setup
from mali_gemm_lab.measuring.execution import fitted

_TYPES = {"qasymm8": "u8", "qasymm8_signed": "s8"}


@dataclass(frozen=True)
class Winner:
    problem: Problem
    job: Job
    config: Config
    plan: Plan  # with the work sizes that the device takes
    time_us: float


def shape_of(job: Job) -> dict[str, object]:
    """The fields of `MglShape`, by which the library finds a product."""
    problem = job.problem
    return {
        "m": problem.m, "n": problem.n, "k": problem.k, "batch": problem.batch,
        "type": _TYPES.get(problem.dtype, problem.dtype),
        "activation": str(problem.activation or ""), "bias": problem.bias,
        "b_changes": not problem.rhs_constant, "b_matrices": job.rhs_batch,
        "transpose_a": problem.adj_lhs, "transpose_b": problem.adj_rhs,
    }  # fmt: skip


def _shipped_job(problem: Problem) -> Job:
    """As it was timed, but with the activation's own constants."""
    job = Job.measuring(problem)
    return replace(job, problem=replace(job.problem, activation=problem.activation))


def fastest_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Of one setup, each problem's fastest row."""
    rows = current_rows(oldest_first(frame), cases := case_numbers(frame))
    timed = rows[rows["status"] == "ok"]
    check_one_setup(timed, needs_target=False)
    fastest = timed.loc[timed["time_us"].groupby(cases.loc[timed.index]).idxmin()]
    if missing := cases.loc[rows.index].nunique() - len(fastest):
        warnings.warn(f"{missing} problems have no time, and are left out", stacklevel=2)
    return fastest


def _config(text: str, family: str) -> Config:
    if family not in families.all_families():
        raise ValueError(f"a winner is of your own family {family}: give its file with --source")
    return families.config(text)


def winners(fastest: pd.DataFrame, device: Device) -> list[Winner]:
    """Raises ValueError unless `device` would run today exactly what was timed."""
    measured = fastest.iloc[0]
    if (measured["device"], measured["driver"]) != (device.name, device.driver):
        raise ValueError(
            f"these times are of {measured['device']} ({measured['driver']}), and the kernels "
            f"would be built for {device.info}: name the measured device with --device"
        )
    found: dict[tuple[object, ...], Winner] = {}
    for row in fastest.sort_values("time_us", kind="stable").itertuples():
        problem, config = problem_of(row), _config(str(row.config), str(row.family))
        if row.kernel_hash != families.kernel_hash(config, problem, device.info):
            raise ValueError(
                f"the kernel of {config} has changed since it was timed on {problem}: "
                "measure again, and export the new results"
            )
        plan = families.plan(config, job := _shipped_job(problem), device.info)
        plan = fitted(plan, device.info, device.executor().build(plan))
        winner = Winner(problem, job, config, plan, float(row.time_us))
        # Layers that ACL tells apart, such as by their image's width, may be one product here.
        found.setdefault(tuple(shape_of(job).values()), winner)
    return list(found.values())
