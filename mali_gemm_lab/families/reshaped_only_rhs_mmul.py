"""Float GEMM on Arm's matrix-multiply builtin, with the right operand packed."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from mali_gemm_lab.core.config import Config, flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.families.bases.blocked import TexturedRhsConfig
from mali_gemm_lab.families.bases.mmul import SIDE, MmulGemmConfig
from mali_gemm_lab.families.launches.float_plan import FLOAT_SUMS, float_plan
from mali_gemm_lab.families.launches.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class ReshapedOnlyRhsMmul(MmulGemmConfig, TexturedRhsConfig):
    family = "reshaped_only_rhs_mmul"
    dtypes: ClassVar[tuple[str, ...]] = FLOAT_TYPES
    kernel_files = ("reshape_rhs.cl", "reshaped_only_rhs_mmul.cl")
    acl_kernel_type = "reshaped_only_rhs_mmul"
    tuner_id_form = TunerIdForm(
        "_{texture}{marks}{dtype}_{m}_{n}_{k}_{m0}_{n0}",
        {"gemm_mm_reshaped_only_rhs_nt_mmul": {}},
        ("add_bias", "broadcast_bias", "fused_activation"),
        tunable=False,
    )

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size((1,))
    h0: int = size((SIDE,))
    rhs_interleave: bool = flag(must_be=True)
    rhs_transpose: bool = flag(must_be=False)
    rhs_image: bool = flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 4, 8], n0=[2, 4, 8, 16], rhs_image=[False, True])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pack_rhs(self.rhs_packing(), self.rhs_image)
        multiply = self.mmul_multiply(
            "reshaped_only_rhs_mmul.cl", "gemm_mm_reshaped_only_rhs_nt_mmul", job.problem, device
        )
        return float_plan(operands, multiply, FLOAT_SUMS)
