"""8-bit GEMM on Arm's matrix-multiply builtin, with the right operand packed."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, flag, optional_flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.families.bases.blocked import PackedRhsConfig
from mali_gemm_lab.families.bases.lowp import LowpConfig
from mali_gemm_lab.families.bases.mmul import MmulGemmConfig
from mali_gemm_lab.families.launches.lowp_plan import STAGE_FILES, lowp_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpReshapedOnlyRhsMmul(MmulGemmConfig, LowpConfig, PackedRhsConfig):
    family = "lowp_reshaped_only_rhs_mmul"
    kernel_files = ("reshape_rhs.cl", "lowp_reshaped_only_rhs_mmul.cl", *STAGE_FILES)
    acl_kernel_type = "reshaped_only_rhs_mmul"

    m0: int = size((1, 2, 4))
    n0: int = size((1, 4, 8))
    k0: int = size((4,))
    h0: int = size((1,))
    rhs_interleave: bool = flag()
    rhs_transpose: bool = flag(must_be=True)
    dot8: bool | None = optional_flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 4], n0=[1, 4, 8])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pack_rhs(self.rhs_packing())
        multiply = self.mmul_multiply(
            "lowp_reshaped_only_rhs_mmul.cl",
            "gemmlowp_mm_reshaped_only_rhs_mmul",
            job.problem,
            device,
        )
        per_tensor = job.requant is not None and not job.requant.per_channel
        return lowp_plan(operands, multiply, self.dot8, fuse=per_tensor)
