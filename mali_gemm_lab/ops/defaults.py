"""The configs that lab.ops takes when it is given none."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache

from mali_gemm_lab import families, heuristics
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import FLOAT_TYPES, Problem
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.heuristics.acl.kernel_types import float_native
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.store import default_path, read_best


def _stored_winners(problem: Problem, device: DeviceInfo) -> Iterator[Config]:
    try:
        winners = read_best(default_path(), device.name, device.driver, problem)
    except (OSError, ValueError) as error:
        warnings.warn(
            f"using an untuned config, as no tuned one can be read: {error}", stacklevel=1
        )
        return
    for winner in winners:
        try:
            config = families.config(winner.config)
        except ValueError:
            continue  # a user's own family that this process has not defined
        if families.kernel_hash(config, problem, device) == winner.kernel_hash:
            yield config


@cache
def _gpu_trees() -> heuristics.Heuristic:
    from mali_gemm_lab.analysis.learning import load  # loads pandas

    return load(resource("data", "defaults", "gpu.json"))


def _for_kind_of_device(problem: Problem, device: DeviceInfo) -> Config | None:
    if target := heuristics.device_target(device):
        # The lab has no times from a Mali, so it follows ACL, unless ACL leaves the blocks at 1.
        with suppress(Unsupported):
            facts = heuristics.device_facts(device, target)
            choice = heuristics.decide(problem, target, DEFAULT_RELEASE, None, **facts).config
            return None if choice == families.config(float_native()) else choice
    elif device.kind == "gpu" and problem.op == "gemm" and problem.dtype in FLOAT_TYPES:
        return _gpu_trees().decide(replace(problem, dtype="f32")).config
    for family in families.all_families().values():
        if family.suits(problem) and (config := family.untuned(problem, device)):
            return config
    return None


def _plain(problem: Problem) -> Config:
    """A config that runs any shape on any device."""
    return families.config(families.usual_family(problem.dtype, problem.op), m0=4, n0=4, k0=4)


def untuned_config(job: Job, device: DeviceInfo) -> Config:
    config = _for_kind_of_device(job.problem, device)
    return config if config and not any(config.refusals(job, device)) else _plain(job.problem)


def best_known(job: Job, device: DeviceInfo) -> Iterator[Config]:
    """Best first: the default store's winners, the choice for this kind of device, a plain one."""
    yield from _stored_winners(job.problem, device)
    yield untuned_config(job, device)
    yield _plain(job.problem)
