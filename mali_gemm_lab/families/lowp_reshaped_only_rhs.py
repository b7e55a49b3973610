"""8-bit GEMM with the right operand packed, and the output stage fused."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, flag, optional_flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.tuner_forms import GemmTunerStrategy, TunerIdForm
from mali_gemm_lab.families.bases.blocked import PackedRhsConfig
from mali_gemm_lab.families.bases.lowp import LowpConfig
from mali_gemm_lab.families.launches.grid import ANY_STRIPS, VECTOR_WIDTHS, WIDTHS
from mali_gemm_lab.families.launches.lowp_plan import STAGE_FILES, lowp_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpReshapedOnlyRhs(LowpConfig, PackedRhsConfig):
    family = "lowp_reshaped_only_rhs"
    kernel_files = ("reshape_rhs.cl", "lowp_reshaped_only_rhs.cl", *STAGE_FILES)
    general_purpose = True
    acl_kernel_type = "reshaped_only_rhs"
    tuner_id_form = TunerIdForm(
        "{output_stage}_{has_dot8}_{marks}{d1}_{n}_{k}_{d2}_{m0}_{n0}_{k0}_{h0}_{rhs_interleave}",
        {
            "gemmlowp_mm_reshaped_only_rhs_t": {"rhs_transpose": True},
            "gemmlowp_mm_reshaped_only_rhs_nt": {"rhs_transpose": False},
        },
        ("3do",),
    )
    runs_line_by_line = True
    in_mlgo = True
    gemm_tuner_strategy = GemmTunerStrategy(
        "reshaped_rhs_only",
        ("qasymm8",),
        ("m0", "n0", "k0", "h0", "rhs_interleave", "rhs_transpose"),
    )

    m0: int = size(range(1, 9))
    n0: int = size(WIDTHS)
    k0: int = size(VECTOR_WIDTHS)
    h0: int = size(ANY_STRIPS)
    rhs_interleave: bool = flag()
    rhs_transpose: bool = flag(must_be=True)
    dot8: bool | None = optional_flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for h0 in (1, 4, 16):
            yield from valid_product(
                cls,
                m0=[1, 2, 3, 4, 5, 8],
                n0=[2, 4, 8, 16],
                k0=[4, 8, 16],
                h0=h0,
                rhs_interleave=h0 > 1,
            )

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pack_rhs(self.rhs_packing())
        multiply = self.multiply(
            "lowp_reshaped_only_rhs.cl", "gemmlowp_mm_reshaped_only_rhs_t", job.problem
        )
        return lowp_plan(operands, multiply, self.dot8, fuse=job.requant is not None)
