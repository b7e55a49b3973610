"""Run a job with the caller's config or, without one, the best one known."""

from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np

from mali_gemm_lab import families, runtime
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.support.planning import memory_refusals
from mali_gemm_lab.runtime.executor import execute
from mali_gemm_lab.store import Store, default_path

DeviceChoice = str | runtime.Device | None
ConfigChoice = Config | str | None


def _guess(job: Job, device: DeviceInfo) -> Config:
    m0, n0 = (8, 16) if device.vector_width >= 16 else (4, 8 if device.kind == "cpu" else 4)
    problem = job.problem
    if problem.op == "matmul":
        family = "matmul_lowp_native" if problem.quantized else "matmul_native"
    else:
        family = "lowp_reshaped_only_rhs" if problem.quantized else "reshaped_only_rhs"
    if problem.quantized or problem.adj_rhs:
        m0, n0 = 4, 4
    return families.config(family, m0=m0, n0=n0, k0=4)


def _stored_winners(problem: Problem, device: DeviceInfo) -> Iterator[Config]:
    if not default_path().exists():
        return
    with Store(None) as store:
        winners = store.best(device.name, device.driver, problem)
    for winner in winners:
        # A user's own family may not be defined in this process.
        with suppress(ValueError):
            config = families.config(winner.config)
            if families.kernel_hash(type(config)) == winner.kernel_hash:
                yield config


def default_config(job: Job, device: DeviceInfo) -> Config:
    """The fastest that the default store has for this problem, else one that suits the device."""
    for config in _stored_winners(job.problem, device):
        if not any(config.refusals(job, device)):
            return config
    return _guess(job, device)


def run(
    job: Job, config: ConfigChoice, inputs: Mapping[str, np.ndarray], device: DeviceChoice
) -> np.ndarray:
    chosen = runtime.device(device)
    configs = [default_config(job, chosen.info)] if config is None else families.as_configs(config)
    if len(configs) != 1:
        raise ValueError(f"config has {len(configs)} configs: give one, or compare with lab.sweep")
    return execute(chosen, families.plan(configs[0], job, chosen.info), inputs)


def run_plan(plan: Plan, inputs: Mapping[str, np.ndarray], device: runtime.Device) -> np.ndarray:
    """Run a plan that belongs to no family."""
    if reasons := list(memory_refusals(plan, device.info)):
        raise ConfigRefused("; ".join(reasons), reasons)
    return execute(device, plan, inputs)
