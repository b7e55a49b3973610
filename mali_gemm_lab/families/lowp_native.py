"""8-bit GEMM on operands read in place."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import optional_flag, size
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.families.support.grid import WIDTHS
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpNative(WithoutKernel):
    family = "lowp_native"
    dtypes = QUANTIZED_TYPES

    m0: int = size(range(1, 9))
    n0: int = size(WIDTHS)
    k0: int = size(WIDTHS)
    dot8: bool | None = optional_flag()
