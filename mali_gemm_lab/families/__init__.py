"""Kernel families. Each module here declares one; `support` holds what they share."""

from mali_gemm_lab.families.support.custom import custom_family
from mali_gemm_lab.families.support.hashes import code_hash, code_part, kernel_hash
from mali_gemm_lab.families.support.planning import plan
from mali_gemm_lab.families.support.registry import (
    all_families,
    as_configs,
    config,
    family_named,
    parse_config,
    space,
)

__all__ = [
    "all_families",
    "as_configs",
    "code_hash",
    "code_part",
    "config",
    "custom_family",
    "family_named",
    "kernel_hash",
    "parse_config",
    "plan",
    "space",
]
