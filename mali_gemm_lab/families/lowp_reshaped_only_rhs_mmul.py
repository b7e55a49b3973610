"""8-bit GEMM on Arm's matrix-multiply builtin."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import flag, optional_flag, size
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpReshapedOnlyRhsMmul(WithoutKernel):
    family = "lowp_reshaped_only_rhs_mmul"
    dtypes = QUANTIZED_TYPES

    m0: int = size((1, 2, 4))
    n0: int = size((1, 4, 8))
    k0: int = size((4,))
    h0: int = size((1,))
    rhs_interleave: bool = flag()
    rhs_transpose: bool = flag(must_be=True)
    dot8: bool | None = optional_flag()
