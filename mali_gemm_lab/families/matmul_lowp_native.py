"""Quantized MatMul: both operands in place, each transposed or not."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.families.bases.lowp import LowpConfig
from mali_gemm_lab.families.bases.matmul import NativeMatMulConfig
from mali_gemm_lab.families.launches.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.launches.lowp_plan import matmul_lowp_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class MatMulLowpNative(LowpConfig, NativeMatMulConfig):
    family = "matmul_lowp_native"
    kernel_files = ("matmul_lowp_native.cl",)
    acl_kernel_type = "native_quantized"
    tuner_id_form = TunerIdForm(
        "_{adj_lhs}_{adj_rhs}_{dtype}_{m}_{n}_{k}_{d2}_{m0}_{n0}_{k0}",
        {"mat_mul_native_quantized": {}},
    )

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size(ANY_ROWS)

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(cls, m0=[1, 2, 4, 8], n0=[2, 4, 8, 16], k0=[4, 8, 16])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        multiply = self.multiply("matmul_lowp_native.cl", "mat_mul_native_quantized", job.problem)
        return matmul_lowp_plan(Operands(job, device), multiply)
