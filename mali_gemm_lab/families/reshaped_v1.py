"""ACL 21.02's kernels with both operands packed."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import choice, size
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.support.grid import ANY_STRIPS
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class ReshapedV1(WithoutKernel):
    family = "reshaped_v1"
    dtypes = FLOAT_TYPES

    kernel: str = choice(
        tuple(
            "gemm_mm_interleaved_transposed" + s
            for s in ("_f32", "_f32_bifrost", "_f16", "_f16_acc32", "_f16_bifrost")
        )
    )
    v0: int = size(ANY_STRIPS)
    h0: int = size(ANY_STRIPS)
