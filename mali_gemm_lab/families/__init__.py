"""Kernel families. Each module here declares one, and the folders hold what they share.

To add a family, write its kernel in kernels/ and a module here with a `@register`ed subclass of
`Config`. The package finds the module by itself, and `native.py` is the shortest example.
"""

from mali_gemm_lab.families.support.configs import (
    as_configs,
    config,
    parse_config,
    parse_value,
    space,
)
from mali_gemm_lab.families.support.custom import custom_family
from mali_gemm_lab.families.support.hashes import code_hash, code_part, kernel_hash
from mali_gemm_lab.families.support.planning import plan
from mali_gemm_lab.families.support.registry import (
    Family,
    acl_family,
    all_families,
    family_named,
    usual_family,
    with_traits,
)

__all__ = [
    "Family",
    "acl_family",
    "all_families",
    "as_configs",
    "code_hash",
    "code_part",
    "config",
    "custom_family",
    "family_named",
    "kernel_hash",
    "parse_config",
    "parse_value",
    "plan",
    "space",
    "usual_family",
    "with_traits",
]
