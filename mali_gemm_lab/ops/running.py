"""Run a job with the caller's config or, without one, the best one known."""

from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from mali_gemm_lab import families
from mali_gemm_lab.backends import devices
from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.families.support.planning import memory_refusals
from mali_gemm_lab.measuring.execution import execute
from mali_gemm_lab.ops.defaults import best_known

ConfigChoice = Config | str | None


def run(
    job: Job, config: ConfigChoice, inputs: Mapping[str, np.ndarray], device: DeviceChoice
) -> np.ndarray:
    chosen = devices.device(device)
    if config is None:
        *better, last = best_known(job, chosen.info)
        for known in better:
            # Only a built kernel tells how large a work-group it allows.
            with suppress(ConfigRefused):
                return execute(chosen.executor(), families.plan(known, job, chosen.info), inputs)
        config = last
    configs = families.as_configs(config)
    if len(configs) != 1:
        raise ValueError(f"config has {len(configs)} configs: give one, or compare with lab.sweep")
    return execute(chosen.executor(), families.plan(configs[0], job, chosen.info), inputs)


def run_plan(plan: Plan, inputs: Mapping[str, np.ndarray], device: devices.Device) -> np.ndarray:
    """Run a plan that belongs to no family."""
    if reasons := list(memory_refusals(plan, device.info)):
        raise ConfigRefused("; ".join(reasons), reasons)
    return execute(device.executor(), plan, inputs)
