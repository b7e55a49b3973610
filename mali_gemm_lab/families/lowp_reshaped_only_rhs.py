"""8-bit GEMM with the right operand packed."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import flag, optional_flag, size
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.families.support.grid import ANY_STRIPS, VECTOR_WIDTHS, WIDTHS
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpReshapedOnlyRhs(WithoutKernel):
    family = "lowp_reshaped_only_rhs"
    dtypes = QUANTIZED_TYPES

    m0: int = size(range(1, 9))
    n0: int = size(WIDTHS)
    k0: int = size(VECTOR_WIDTHS)
    h0: int = size(ANY_STRIPS)
    rhs_interleave: bool = flag()
    rhs_transpose: bool = flag(must_be=True)
    dot8: bool | None = optional_flag()
