"""Float GEMM on Arm's matrix-multiply builtin."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import flag, size
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.support.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class ReshapedOnlyRhsMmul(WithoutKernel):
    family = "reshaped_only_rhs_mmul"
    dtypes = FLOAT_TYPES

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size((1,))
    h0: int = size((4,))
    rhs_interleave: bool = flag(must_be=True)
    rhs_transpose: bool = flag(must_be=False)
    rhs_image: bool = flag()
