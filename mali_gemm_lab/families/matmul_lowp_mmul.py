"""Quantized MatMul on Arm's matrix-multiply builtin."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.families.bases.matmul import MmulMatMulConfig
from mali_gemm_lab.families.launches.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.launches.lowp_plan import matmul_lowp_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class MatMulLowpMmul(MmulMatMulConfig):
    family = "matmul_lowp_mmul"
    dtypes = QUANTIZED_TYPES
    kernel_files = ("matmul_lowp_mmul.cl",)
    acl_kernel_type = "native_mmul_quantized"

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size((4,))

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 4, 8], n0=[1, 2, 4, 8, 16])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        multiply = self.mmul_multiply(
            "matmul_lowp_mmul.cl", "mat_mul_native_quantized_mmul", job.problem, device
        )
        return matmul_lowp_plan(Operands(job, device), multiply)
