"""f16 GEMM on the form of Arm's matrix-multiply builtin that sums in f16, as on a Mali-G1."""

from dataclasses import dataclass

from mali_gemm_lab.core.config import size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.families.launches.float_plan import float_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.reshaped_only_rhs_mmul import ReshapedOnlyRhsMmul
from mali_gemm_lab.families.support.registry import register

_FILE = "reshaped_only_rhs_mmul_f16.cl"


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class ReshapedOnlyRhsMmulF16(ReshapedOnlyRhsMmul):
    family = "reshaped_only_rhs_mmul_f16"
    dtypes = ("f16",)
    kernel_files = ("reshape_rhs.cl", _FILE)
    tuner_id_form = TunerIdForm(
        "_{texture}fp16_{marks}{dtype}_{m}_{n}_{k}_{m0}_{n0}",
        {"gemm_mm_reshaped_only_rhs_nt_mmul": {}},
        ("add_bias", "broadcast_bias", "fused_activation"),
        tunable=False,
    )
    sums_in_f16 = True

    n0: int = size((2, 4, 8, 16))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.has_mmul_f16

    def has_builtin(self, device: DeviceInfo) -> bool:
        return device.has_mmul_f16

    def words_per_lane(self) -> int:
        return 2 * self.m0 + self.n0  # a lane holds two steps of each row

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pack_rhs(self.rhs_packing(), self.rhs_image)
        kernel = "gemm_mm_reshaped_only_rhs_nt_mmul_fp16"
        return float_plan(operands, self.mmul_multiply(_FILE, kernel, job.problem, device))
