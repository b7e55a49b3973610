"""Float MatMul on Arm's matrix-multiply builtin."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import size
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.support.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class MatmulMmul(WithoutKernel):
    family = "matmul_mmul"
    dtypes = FLOAT_TYPES
    op = "matmul"

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size((1,))
