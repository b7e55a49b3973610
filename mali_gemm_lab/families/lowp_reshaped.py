"""8-bit GEMM with both operands packed. No ACL operator selects it."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, flag, optional_flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.tuner_forms import GemmTunerStrategy
from mali_gemm_lab.families.bases.blocked import PackedRhsConfig
from mali_gemm_lab.families.bases.lowp import LowpConfig
from mali_gemm_lab.families.launches.grid import ANY_STRIPS, VECTOR_WIDTHS, WIDTHS
from mali_gemm_lab.families.launches.lowp_plan import STAGE_FILES, lowp_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.launches.packing import LhsPacking
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpReshaped(LowpConfig, PackedRhsConfig):
    family = "lowp_reshaped"
    kernel_files = ("reshape_lhs.cl", "reshape_rhs.cl", "lowp_reshaped.cl", *STAGE_FILES)
    packed_operands = ("lhs", "rhs")
    fuses_output_stage = False
    acl_kernel_type = "reshaped"
    gemm_tuner_strategy = GemmTunerStrategy(
        "reshaped",
        ("qasymm8",),
        ("m0", "n0", "k0", "v0", "h0", "lhs_interleave", "rhs_interleave", "rhs_transpose"),
    )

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

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        lhs = LhsPacking(self.m0, self.k0, self.v0, self.lhs_interleave, self.lhs_transpose)
        operands = Operands(job, device).pack_lhs(lhs).pack_rhs(self.rhs_packing())
        multiply = self.multiply(
            "lowp_reshaped.cl", "gemmlowp_mm_reshaped_lhs_nt_rhs_t", job.problem
        )
        return lowp_plan(operands, multiply, self.dot8, arm_dot8_only=True)
