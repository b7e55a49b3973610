"""Float GEMM with both operands packed, exactly one of them transposed."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, Value, flag, optional_flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.core.tuner_forms import GemmTunerStrategy, TunerIdForm
from mali_gemm_lab.families.bases.blocked import TexturedRhsConfig
from mali_gemm_lab.families.launches.float_plan import FLOAT_ACTIVATION, float_plan, with_strides
from mali_gemm_lab.families.launches.grid import ANY_STRIPS, VECTOR_WIDTHS
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.launches.packing import LhsPacking
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register

_LAYOUT = ("m0", "n0", "k0", "v0", "h0", "lhs_interleave", "rhs_interleave")


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class Reshaped(TexturedRhsConfig):
    family = "reshaped"
    dtypes = FLOAT_TYPES
    kernel_files = ("reshape_lhs.cl", "reshape_rhs.cl", "reshaped.cl")
    packed_operands = ("lhs", "rhs")
    acl_kernel_type = "reshaped"
    in_mlgo = True
    tuner_id_form = TunerIdForm(
        "_{texture}{marks}{dtype}_{mixed}{d1}_{n}_{k}_{d2}_{m0}_{n0}_{k0}_{v0}_{h0}"
        "_{lhs_interleave}_{rhs_interleave}",
        {
            "gemm_mm_reshaped_lhs_nt_rhs_t": {"rhs_transpose": True},
            "gemm_mm_reshaped_lhs_t_rhs_nt": {"rhs_transpose": False},
        },
        ("add_bias", "broadcast_bias", "3do", "fused_activation"),
    )
    gemm_tuner_strategy = GemmTunerStrategy(
        "reshaped", FLOAT_TYPES, (*_LAYOUT, "rhs_transpose", "rhs_image")
    )

    m0: int = size(range(2, 9))
    n0: int = size(VECTOR_WIDTHS)
    k0: int = size(VECTOR_WIDTHS)
    h0: int = size(ANY_STRIPS)
    rhs_interleave: bool = flag()
    rhs_transpose: bool = optional_flag()
    rhs_image: bool = flag()
    v0: int = size(ANY_STRIPS)
    lhs_interleave: bool = flag()
    lhs_transpose: bool = optional_flag()
    mixed_precision: bool = flag()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rhs_transpose is None:
            vars(self)["rhs_transpose"] = not self.lhs_transpose
        if self.lhs_transpose is None:
            vars(self)["lhs_transpose"] = not self.rhs_transpose

    def stated(self) -> dict[str, Value]:
        stated = super().stated()
        if self.lhs_transpose != self.rhs_transpose:
            del stated["rhs_transpose"]
            if not self.lhs_transpose:
                del stated["lhs_transpose"]
        return stated

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for v0, h0 in ((1, 1), (2, 4), (4, 16)):
            yield from valid_product(
                cls,
                m0=[2, 4, 5, 8],
                n0=[4, 8, 16],
                k0=[2, 4, 8],
                v0=v0,
                h0=h0,
                lhs_interleave=v0 > 1,
                rhs_interleave=h0 > 1,
                lhs_transpose=[False, True],
                rhs_image=[False, True],
            )

    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        if self.lhs_transpose == self.rhs_transpose:
            yield "exactly one operand is transposed: set lhs_transpose or rhs_transpose"
        if self.lhs_transpose and self.m0 in (5, 6, 7):
            yield f"m0={self.m0} is no vector width: with lhs_transpose use 2, 3, 4 or 8"

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if self.mixed_precision and job.problem.dtype != "f16":
            yield f"mixed precision is for f16, not {job.problem.dtype}: use mixed_precision=0"

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        lhs = LhsPacking(self.m0, self.k0, self.v0, self.lhs_interleave, self.lhs_transpose)
        operands = Operands(job, device).pack_lhs(lhs).pack_rhs(self.rhs_packing(), self.rhs_image)
        multiply = self.multiply("reshaped.cl", "gemm_mm_reshaped", job.problem)
        stages = FLOAT_ACTIVATION if self.mixed_precision else 0
        return float_plan(operands, with_strides(operands, multiply), stages)
