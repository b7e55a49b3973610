"""8-bit GEMM with both operands packed. No ACL operator selects it."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, flag, optional_flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.families.support.grid import (
    ANY_STRIPS,
    VECTOR_WIDTHS,
    WIDTHS,
    default_local_size,
    power_of_two_grid,
)
from mali_gemm_lab.families.support.operands import Multiply, Operands
from mali_gemm_lab.families.support.packed_rhs import PackedRhsConfig
from mali_gemm_lab.families.support.packing import LhsPacking
from mali_gemm_lab.families.support.quantized import (
    STAGE_FILES,
    activation_refusals,
    lowp_plan,
)
from mali_gemm_lab.families.support.registry import register, valid_product


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpReshaped(PackedRhsConfig):
    family = "lowp_reshaped"
    dtypes = QUANTIZED_TYPES
    kernel_files = ("reshape_lhs.cl", "reshape_rhs.cl", "lowp_reshaped.cl", *STAGE_FILES)

    m0: int = size(range(2, 9))
    n0: int = size(WIDTHS)
    k0: int = size(VECTOR_WIDTHS)
    h0: int = size(ANY_STRIPS)
    rhs_interleave: bool = flag()
    rhs_transpose: bool = flag(must_be=True)
    v0: int = size(ANY_STRIPS)
    lhs_interleave: bool = flag()
    lhs_transpose: bool = flag(must_be=False)
    dot8: bool | None = optional_flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for strips in (1, 2, 4):
            layout = {"v0": strips, "h0": strips, "rhs_interleave": strips > 1}
            yield from valid_product(cls, m0=[2, 4, 5, 8], n0=[2, 4, 8], k0=[4, 8, 16], **layout)

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        yield from activation_refusals(job)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        lhs = LhsPacking(self.m0, self.k0, self.v0, self.lhs_interleave, self.lhs_transpose)
        operands = Operands(job, device).pack_lhs(lhs).pack_rhs(self.rhs_packing())
        multiply = Multiply(
            "lowp_reshaped.cl",
            "gemmlowp_mm_reshaped_lhs_nt_rhs_t",
            {},
            power_of_two_grid(job.problem, self.m0, self.n0),
            self.lws or default_local_size(job.problem, self.n0),
        )
        return lowp_plan(operands, multiply, self.dot8, arm_dot8_only=True)
