"""8-bit GEMM on operands read in place."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, optional_flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.families.bases.blocked import BlockedConfig
from mali_gemm_lab.families.bases.lowp import LowpConfig
from mali_gemm_lab.families.launches.grid import WIDTHS
from mali_gemm_lab.families.launches.lowp_plan import STAGE_FILES, lowp_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpNative(LowpConfig, BlockedConfig):
    family = "lowp_native"
    kernel_files = ("lowp_native.cl", *STAGE_FILES)
    fuses_output_stage = False
    acl_kernel_type = "native"
    tuner_id_form = TunerIdForm(
        "_{has_dot8}_{marks}{d1}_{n}_{k}_{d2}_{m0}_{n0}_{k0}", {"gemmlowp_mm_native": {}}, ("3do",)
    )
    runs_line_by_line = True
    in_mlgo = True

    m0: int = size(range(1, 9))
    n0: int = size(WIDTHS)
    k0: int = size(WIDTHS)
    dot8: bool | None = optional_flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 3, 4, 5, 8], n0=[2, 4, 8, 16], k0=[4, 8, 16])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pad_rhs_rows(self.n0)
        multiply = self.multiply("lowp_native.cl", "gemmlowp_mm_native", job.problem)
        return lowp_plan(operands, multiply, self.dot8, arm_dot8_only=True)
