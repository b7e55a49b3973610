"""ACL 21.02's five kernels on operands read in place."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, choice, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Plan
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.families.bases.v1 import V1Config, V1Kernel
from mali_gemm_lab.families.launches.float_plan import float_plan
from mali_gemm_lab.families.launches.grid import exact_grid
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register

KERNELS = {
    "gemm_mm_floating_point": V1Kernel({"f32": 4, "f16": 8}, 2, "vector_multiply_add"),
    "gemm_mm_floating_point_f32_bifrost": V1Kernel({"f32": 4}, 4, "scalar_fma"),
    "gemm_mm_floating_point_f32_bifrost_1000": V1Kernel({"f32": 2}, 8, "scalar_fma"),
    "gemm_mm_floating_point_f16_bifrost": V1Kernel({"f16": 8}, 4, "vector_fma"),
    "gemm_mm_floating_point_f16_bifrost_acc32": V1Kernel({"f16": 8}, 4, "vector_fma"),
}


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class NativeV1(V1Config):
    family = "native_v1"
    kernel_files = ("native_v1.cl",)
    acl_kernel_type = "native_v1"
    tuner_id_form = TunerIdForm(
        "_{marks}{dtype}_{d1}_{n}_{d2}_{d3}_{k}",
        {"gemm": {}},
        ("add_bias", "broadcast_bias", "3di", "3do"),
    )
    kernels = KERNELS

    kernel: str = choice(tuple(KERNELS))
    m0: int = size(range(1, 5))

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, kernel=list(KERNELS), m0=[1, 2, 3, 4])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        problem, kernel = job.problem, KERNELS[self.kernel]
        m0, n0 = min(self.m0, problem.m), kernel.n0[problem.dtype]
        multiply = Multiply(
            "native_v1.cl",
            self.kernel,
            self.macros(problem.dtype) | {"M0": m0, "K0": kernel.unroll},
            exact_grid(problem, m0, n0),
            self.lws or DRIVERS_CHOICE,
        )
        return float_plan(Operands(job, device).pad_rhs_rows(n0), multiply, self.float_stages)
