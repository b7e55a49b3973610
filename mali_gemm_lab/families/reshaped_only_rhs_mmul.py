"""Float GEMM on Arm's matrix-multiply builtin, with the right operand packed."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.support import mmul
from mali_gemm_lab.families.support.floats import FLOAT_SUMS, float_plan
from mali_gemm_lab.families.support.grid import (
    ANY_ROWS,
    WIDTHS,
)
from mali_gemm_lab.families.support.operands import Operands
from mali_gemm_lab.families.support.packed_rhs import TexturedRhsConfig
from mali_gemm_lab.families.support.registry import register, valid_product


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class ReshapedOnlyRhsMmul(TexturedRhsConfig):
    family = "reshaped_only_rhs_mmul"
    dtypes = FLOAT_TYPES
    kernel_files = ("reshape_rhs.cl", "reshaped_only_rhs_mmul.cl")

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size((1,))
    h0: int = size((mmul.SIDE,))
    rhs_interleave: bool = flag(must_be=True)
    rhs_transpose: bool = flag(must_be=False)
    rhs_image: bool = flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 4, 8], n0=[2, 4, 8, 16], rhs_image=[False, True])

    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        yield from mmul.local_size_refusals(self.lws)

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        yield from mmul.gemm_refusals(job.problem, (self.m0, self.n0), self.lws, device)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pack_rhs(self.rhs_packing(), self.rhs_image)
        multiply = mmul.multiply(
            "reshaped_only_rhs_mmul.cl",
            "gemm_mm_reshaped_only_rhs_nt_mmul",
            job.problem,
            device,
            (self.m0, self.n0),
            self.lws,
        )
        return float_plan(operands, multiply, FLOAT_SUMS)
