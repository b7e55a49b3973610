"""Leaves that hold a whole config: where they apply, and what ACL makes of their v0 and h0."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.trees.inputs import Numbers, maximum, minimum
from mali_gemm_lab.heuristics.trees.nodes import Leaf, Rules

# Trees hold configs that already ran on their device, so only the problem may refuse one.
_ROOMY_DEVICE = DeviceInfo(
    name="any",
    kind="other",
    extensions=frozenset({"cl_khr_fp16", "cl_arm_matrix_multiply"}),
    max_work_group_size=2**16,
    max_work_item_sizes=(2**16,) * 3,
    local_memory_bytes=2**30,
    has_mmul_f16=True,
)


def whole_config_rules(rules: Mapping[str, Rules], op: str) -> Rules | None:
    """Among a heuristic's rules, those whose leaves hold whole configs for this operator."""
    return rules.get(f"{op}_whole") or rules.get("config")


def config_of(leaf: Leaf) -> Config | None:
    return leaf.answer["config"] if isinstance(leaf.answer, dict) else None


def refusals(config: Config, problem: Problem) -> set[str]:
    return set(config.refusals(Job.measuring(problem), _ROOMY_DEVICE))


def takes_kind(config: Config, problem: Problem) -> bool:
    """Whether `config` runs this operator, type and epilogue, which no tree can test."""
    if not config.suits(problem):
        return False
    bare = replace(problem, bias=False, activation=None, rhs_constant=True)
    return bare == problem or refusals(config, problem) <= refusals(config, bare)


def clamped_strips(config: Config, m: Numbers, n: Numbers) -> dict[str, Numbers]:
    """The v0 and h0 that ACL runs when a file names `config`, for those that it has."""
    values = config.parameters()
    return {
        strips: maximum(1, minimum(size // values[block], values[strips]))
        for strips, block, size in (("v0", "m0", m), ("h0", "n0", n))
        if strips in values
    }
