"""Float MatMul."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import flag, size
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.support.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class MatmulNative(WithoutKernel):
    family = "matmul_native"
    dtypes = FLOAT_TYPES
    op = "matmul"

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size(ANY_ROWS)
    rhs_image: bool = flag()
