"""Float GEMM on operands read in place."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.core.tuner_forms import FLOAT_MARKS, GemmTunerStrategy, TunerIdForm
from mali_gemm_lab.families.bases.blocked import BlockedConfig
from mali_gemm_lab.families.launches.float_plan import float_plan, with_strides
from mali_gemm_lab.families.launches.grid import WIDTHS
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class Native(BlockedConfig):
    family = "native"
    dtypes = FLOAT_TYPES
    kernel_files = ("native.cl",)
    acl_kernel_type = "native"
    runs_line_by_line = True
    tuner_id_form = TunerIdForm(
        "_{marks}{dtype}_{d1}_{n}_{k}_{d2}_{m0}_{n0}_{k0}", {"gemm_mm_native": {}}, FLOAT_MARKS
    )
    gemm_tuner_strategy = GemmTunerStrategy("native", ("f32",), ("m0", "n0", "k0"))

    m0: int = size(range(1, 9))
    n0: int = size(WIDTHS)
    k0: int = size(WIDTHS)

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 3, 4, 5, 6, 8], n0=[2, 4, 8, 16], k0=[2, 4, 8, 16])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pad_rhs_rows(self.n0)
        multiply = self.multiply("native.cl", "gemm_mm_native", job.problem)
        return float_plan(operands, with_strides(operands, multiply))
