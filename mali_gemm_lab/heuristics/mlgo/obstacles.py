"""What keeps an MLGO file from making ACL run a config on a problem."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families import Family
from mali_gemm_lab.heuristics.acl.kernel_types import RESHAPED_ONLY_RHS
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.heuristic import decide
from mali_gemm_lab.heuristics.mlgo.kinds import can_name
from mali_gemm_lab.heuristics.trees.whole_configs import clamped_strips


@lru_cache(maxsize=2**16)
def _own_choice(problem: Problem, acl: TargetRelease) -> Config | None:
    try:
        return decide(problem, acl.target, acl.release).config
    except Unsupported:
        return None


def kernel_obstacle(family: Family, image: bool, problem: Problem, acl: TargetRelease) -> str:
    """Why ACL would ignore, or fail on, a file that gives it this kernel; empty if it would not."""
    if problem.dtype == "qasymm8_signed":
        same = family is type(_own_choice(problem, acl))
        return (
            "" if same else "for signed 8-bit layers, a file chooses the blocks and not the kernel"
        )
    if problem.quantized or family.acl_kernel_type != RESHAPED_ONLY_RHS:
        return ""
    if (above_m := acl.mmul_above_m(problem.dtype)) is not None:
        own = _own_choice(problem, acl)
        # There a file hands the kernel back to the rules, which take native for a changing operand.
        handed_back = problem.m > above_m and not problem.rhs_constant
        if handed_back or (own and (own.uses_mmul or any(own.range_refusals()))):
            return f"where ACL's rules prefer MMUL, a file cannot choose {family.family}"
    # A changing operand may go to the native kernel, which reads these blocks and has no image.
    if image and not problem.rhs_constant:
        return "ACL may fail on an image when the right operand is not constant"
    return ""


def as_acl_launches(config: Config, problem: Problem, acl: TargetRelease) -> Config:
    """What runs when a file names `config`: ACL fits the strips, and sets the local size."""
    strips = clamped_strips(config, problem.m, problem.n)
    return replace(config, lws=acl.operators_local_size, **strips)


def obstacle(config: Config, problem: Problem, acl: TargetRelease) -> str:
    """Why no MLGO file can make ACL run exactly `config`; empty if one can."""
    if not config.in_acl:
        return f"ACL has no kernel like {config.family}"
    if problem.op == "matmul":
        return "ACL's MatMul does not read an MLGO file"
    if not acl.in_mlgo:
        return f"no MLGO file can address {acl.target} in ACL {acl.release}"
    if not can_name(config):
        return f"an MLGO file cannot name this form of {config.family}"
    image = bool(config.parameters().get("rhs_image"))
    if found := kernel_obstacle(type(config), image, problem, acl):
        return found
    launched = as_acl_launches(config, problem, acl)
    if replace(launched, lws=config.lws) != config:
        return "ACL would lower its h0 or v0 to fit this shape"
    return "" if launched == config else "it needs a local size, which only a tuner file can set"
