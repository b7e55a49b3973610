"""ACL 21.02's five kernels with both operands packed."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, choice, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Plan
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.families.bases.v1 import V1Config, V1Kernel
from mali_gemm_lab.families.launches.float_plan import float_plan
from mali_gemm_lab.families.launches.grid import ANY_STRIPS, exact_grid
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.launches.packing import LhsPacking, RhsPacking
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register

KERNELS = {
    "gemm_mm_interleaved_transposed_f32": V1Kernel({"f32": 4}, 2, "vector_multiply_add"),
    "gemm_mm_interleaved_transposed_f32_bifrost": V1Kernel({"f32": 4}, 4, "scalar_fma"),
    "gemm_mm_interleaved_transposed_f16": V1Kernel({"f16": 8}, 2, "vector_multiply_add"),
    "gemm_mm_interleaved_transposed_f16_acc32": V1Kernel({"f16": 8}, 2, "vector_multiply_add"),
    "gemm_mm_interleaved_transposed_f16_bifrost": V1Kernel({"f16": 8}, 4, "vector_fma"),
}
LHS_BLOCK = 4


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class ReshapedV1(V1Config):
    family = "reshaped_v1"
    kernel_files = ("reshape_lhs.cl", "reshape_rhs.cl", "reshaped_v1.cl")
    packed_operands = ("lhs", "rhs")
    acl_kernel_type = "reshaped_v1"
    tuner_id_form = TunerIdForm(
        "_{marks}{dtype}_{d1}_{n}_{d2}_{d3}_{packed_width}",
        {"gemm_reshaped": {}},
        ("add_bias", "broadcast_bias", "3di", "3do"),
    )
    kernels = KERNELS

    kernel: str = choice(tuple(KERNELS))
    v0: int = size(ANY_STRIPS)
    h0: int = size(ANY_STRIPS)

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, kernel=list(KERNELS), v0=[1, 2, 4], h0=[1, 4, 8])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        problem, kernel = job.problem, KERNELS[self.kernel]
        n0 = kernel.n0[problem.dtype]
        operands = Operands(job, device)
        operands.pack_lhs(LhsPacking(LHS_BLOCK, LHS_BLOCK, self.v0, True, True))
        operands.pack_rhs(RhsPacking(n0, 1, self.h0, False, False))
        steps_per_load = 2 if self.kernel.endswith("f16_bifrost") and self.v0 == 1 else 1
        steps = {"K0": LHS_BLOCK, "UNROLL": kernel.unroll, "LHS_LOAD": LHS_BLOCK * steps_per_load}
        multiply = Multiply(
            "reshaped_v1.cl",
            self.kernel,
            self.macros(problem.dtype) | steps,
            exact_grid(problem, LHS_BLOCK, n0),
            self.lws or DRIVERS_CHOICE,
            k_step=kernel.unroll,
        )
        return float_plan(operands, multiply, self.float_stages)
