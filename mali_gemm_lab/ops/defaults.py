"""The configs that lab.ops takes when it is given none."""

import warnings
from collections.abc import Iterator
from contextlib import suppress

from mali_gemm_lab import families, heuristics
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.estimates.time_model import likeliest_first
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


def _for_kind_of_device(problem: Problem, device: DeviceInfo) -> Iterator[Config]:
    if target := heuristics.device_target(device):
        # The lab has no times from a Mali, so it follows ACL, unless ACL leaves the blocks at 1.
        with suppress(Unsupported):
            facts = heuristics.device_facts(device, target)
            choice = heuristics.decide(problem, target, DEFAULT_RELEASE, None, **facts).config
            if choice != families.config(float_native()):
                yield choice
            return
    elif device.kind == "gpu" and not device.is_mali:
        yield from likeliest_first(problem, device)
    for family in families.all_families().values():
        if family.suits(problem) and (config := family.untuned(problem, device)):
            yield config


def _plain(problem: Problem) -> Config:
    """A config that runs any shape on any device."""
    return families.config(families.usual_family(problem.dtype, problem.op), m0=4, n0=4, k0=4)


def likely_winners(job: Job, device: DeviceInfo) -> Iterator[Config]:
    """The configs that this kind of device can be expected to run fastest, the likeliest first."""
    return (c for c in _for_kind_of_device(job.problem, device) if not any(c.refusals(job, device)))


def untuned_config(job: Job, device: DeviceInfo) -> Config:
    return next(likely_winners(job, device), None) or _plain(job.problem)


def best_known(job: Job, device: DeviceInfo) -> Iterator[Config]:
    """Best first: the default store's winners, the choice for this kind of device, a plain one."""
    yield from _stored_winners(job.problem, device)
    yield untuned_config(job, device)
    yield _plain(job.problem)
