"""The model that benchmarks/learn_defaults.py fitted, and the configs that it favours."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Q4, Problem
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.families.bases.grouped_config import GroupedConfig
from mali_gemm_lab.families.estimates.work_terms import weighted_sum, work_terms
from mali_gemm_lab.families.support.registry import family_named

# In the times that it was fitted to, this margin lost at most 3% on all but two of 300 shapes.
_MARGIN = 1.15
# It has seen no other types, and few batches.
_FITTED_TYPES, _MOST_BATCHES = ("f32", Q4), 16


def build_name(config: GroupedConfig) -> str:
    """Configs that differ only in `fill` share their main loop."""
    changed: dict[str, Any] = {"fill": 0}
    return str(replace(config, **changed))


@dataclass(frozen=True, eq=False)
class TimeModel:
    weights: Mapping[str, Mapping[str, float]]  # by family, then by term
    factors: Mapping[str, float]  # by build: how much better or worse its compiled code turned out

    @cached_property
    def _factors(self) -> dict[GroupedConfig, float]:
        searched = (c for name in self.weights for c in family_named(name).search_space())
        builds = {c: build_name(c) for c in searched if isinstance(c, GroupedConfig)}
        return {c: self.factors[name] for c, name in builds.items() if name in self.factors}

    def estimate(self, config: GroupedConfig, job: Job, device: DeviceInfo) -> float:
        weights, terms = self.weights[config.family], work_terms(config, job, device)
        return self._factors[config] * weighted_sum(weights, terms)

    def ranked(self, problem: Problem, device: DeviceInfo) -> dict[Config, float]:
        """The estimates of the timed configs that are meant for this problem, the lowest first."""
        job = Job.measuring(problem)
        # Of those that come to the same plan, and so to the same estimate, one is enough.
        by_estimate = {
            self.estimate(config, job, device): config
            for config in reversed(self._factors)
            if config.suits(problem)
            and config.made_for(device)
            and config.is_promising(problem, device)
        }
        return {by_estimate[estimate]: estimate for estimate in sorted(by_estimate)}


@cache
def _shipped() -> TimeModel:
    stored = json.loads(resource("data", "defaults", "gpu.json").read_bytes())
    return TimeModel(stored["weights"], stored["factors"])


@lru_cache(maxsize=256)
def likeliest_first(problem: Problem, device: DeviceInfo) -> Mapping[Config, float]:
    return _shipped().ranked(problem, device)


def is_outclassed(config: Config, problem: Problem, device: DeviceInfo) -> bool:
    """Whether it stands no chance against the likeliest, in a case like those that were timed."""
    is_familiar = problem.dtype in _FITTED_TYPES and problem.batch <= _MOST_BATCHES
    if not (is_familiar and device.has_ampere_ptx and config.family in _shipped().weights):
        return False
    estimates = likeliest_first(problem, device)
    return estimates.get(config, math.inf) > _MARGIN * min(estimates.values(), default=math.inf)
