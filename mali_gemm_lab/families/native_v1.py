"""ACL 21.02's kernels on operands read in place."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import choice, size
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.without_kernel import WithoutKernel


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class NativeV1(WithoutKernel):
    family = "native_v1"
    dtypes = FLOAT_TYPES

    kernel: str = choice(
        tuple(
            "gemm_mm_floating_point" + s
            for s in ("", "_f32_bifrost", "_f32_bifrost_1000", "_f16_bifrost", "_f16_bifrost_acc32")
        )
    )
    m0: int = size(range(1, 5))
