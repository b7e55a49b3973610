"""8-bit GEMM on operands read in place."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, optional_flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.families.support.grid import (
    WIDTHS,
    default_local_size,
    power_of_two_grid,
)
from mali_gemm_lab.families.support.operands import Multiply, Operands
from mali_gemm_lab.families.support.quantized import (
    STAGE_FILES,
    activation_refusals,
    lowp_plan,
)
from mali_gemm_lab.families.support.registry import register, valid_product


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LowpNative(Config):
    family = "lowp_native"
    dtypes = QUANTIZED_TYPES
    kernel_files = ("lowp_native.cl", *STAGE_FILES)

    m0: int = size(range(1, 9))
    n0: int = size(WIDTHS)
    k0: int = size(WIDTHS)
    dot8: bool | None = optional_flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 3, 4, 5, 8], n0=[2, 4, 8, 16], k0=[4, 8, 16])

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        yield from activation_refusals(job)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        m0 = min(self.m0, job.problem.m)
        operands = Operands(job, device).pad_rhs_rows(self.n0)
        multiply = Multiply(
            "lowp_native.cl",
            "gemmlowp_mm_native",
            {"M0": m0, "N0": self.n0, "K0": self.k0},
            power_of_two_grid(job.problem, m0, self.n0),
            self.lws or default_local_size(job.problem, self.n0),
        )
        return lowp_plan(operands, multiply, self.dot8, arm_dot8_only=True)
