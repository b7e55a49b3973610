"""Float MatMul on Arm's matrix-multiply builtin."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.families.bases.matmul import MmulMatMulConfig
from mali_gemm_lab.families.launches.float_plan import FLOAT_SUMS, float_plan
from mali_gemm_lab.families.launches.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class MatMulMmul(MmulMatMulConfig):
    family = "matmul_mmul"
    dtypes = FLOAT_TYPES
    kernel_files = ("matmul_mmul.cl",)
    acl_kernel_type = "native_mmul_fp"

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size((1,))

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 4, 8], n0=[1, 2, 4, 8, 16])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        multiply = self.mmul_multiply("matmul_mmul.cl", "mat_mul_native_mmul", job.problem, device)
        return float_plan(Operands(job, device), multiply, FLOAT_SUMS)
