"""Float GEMM with the right operand packed."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.core.tuner_forms import FLOAT_MARKS, GemmTunerStrategy, TunerIdForm
from mali_gemm_lab.families.bases.blocked import TexturedRhsConfig
from mali_gemm_lab.families.launches.float_plan import float_plan, with_strides
from mali_gemm_lab.families.launches.grid import ANY_STRIPS, VECTOR_WIDTHS
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register

_LAYOUT = ("m0", "n0", "k0", "h0", "rhs_interleave")


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class ReshapedOnlyRhs(TexturedRhsConfig):
    family = "reshaped_only_rhs"
    dtypes = FLOAT_TYPES
    kernel_files = ("reshape_rhs.cl", "reshaped_only_rhs.cl")
    general_purpose = True
    acl_kernel_type = "reshaped_only_rhs"
    in_mlgo = True
    tuner_id_form = TunerIdForm(
        "_{texture}{marks}{dtype}_{d1}_{n}_{k}_{d2}_{m0}_{n0}_{k0}_{h0}_{rhs_interleave}",
        {
            "gemm_mm_reshaped_only_rhs_t": {"rhs_transpose": True},
            "gemm_mm_reshaped_only_rhs_nt": {"rhs_transpose": False},
        },
        ("no_pad_y", *FLOAT_MARKS),
    )
    gemm_tuner_strategy = GemmTunerStrategy(
        "reshaped_rhs_only", FLOAT_TYPES, (*_LAYOUT, "rhs_transpose", "rhs_image")
    )

    m0: int = size(range(1, 9))
    n0: int = size(VECTOR_WIDTHS)
    k0: int = size(VECTOR_WIDTHS)
    h0: int = size(ANY_STRIPS)
    rhs_interleave: bool = flag()
    rhs_transpose: bool = flag()
    rhs_image: bool = flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        # With one strip to a row, interleaving changes nothing.
        for h0, interleave in ((1, False), (4, True), (16, True)):
            yield from valid_product(
                cls,
                m0=[1, 2, 3, 4, 5, 6, 8],
                n0=[2, 4, 8, 16],
                k0=[2, 4, 8, 16],
                h0=h0,
                rhs_interleave=interleave,
                rhs_transpose=[False, True],
                rhs_image=[False, True],
            )

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pack_rhs(self.rhs_packing(), self.rhs_image)
        multiply = self.multiply("reshaped_only_rhs.cl", "gemm_mm_reshaped_only_rhs", job.problem)
        return float_plan(operands, with_strides(operands, multiply))
