"""Float MatMul: both operands in place, each transposed or not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mali_gemm_lab.core.config import Config, flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.families.bases.matmul import NativeMatMulConfig
from mali_gemm_lab.families.launches import texture
from mali_gemm_lab.families.launches.float_plan import float_plan
from mali_gemm_lab.families.launches.grid import ANY_ROWS, WIDTHS
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class MatMulNative(NativeMatMulConfig):
    family = "matmul_native"
    dtypes = FLOAT_TYPES
    kernel_files = ("matmul_native.cl",)
    acl_kernel_type = "native_fp"
    tuner_id_form = TunerIdForm(
        "_{adj_lhs}_{adj_rhs}_{dtype}_{m}_{n}_{k}_{d2}_{rhs_image}_{m0}_{n0}_{k0}",
        {"mat_mul_native": {}},
    )

    m0: int = size(ANY_ROWS)
    n0: int = size(WIDTHS)
    k0: int = size(ANY_ROWS)
    rhs_image: bool = flag()

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        return valid_product(
            cls,
            m0=[1, 2, 3, 4, 6, 8],
            n0=[2, 4, 8, 16],
            k0=[1, 2, 4, 8, 16],
            rhs_image=[False, True],
        )

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if self.rhs_image:
            yield from texture.block_refusals(self.n0, self.k0, job.problem.adj_rhs)
            if (columns := job.rhs_shape[-1]) % texture.PIXEL:
                yield f"rows of {columns} elements are not whole pixels: use rhs_image=0"
            yield from texture.size_refusals(job.rhs_shape, device)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device)
        if self.rhs_image:
            operands.read_rhs_as_image()
        multiply = self.multiply("matmul_native.cl", "mat_mul_native", job.problem)
        return float_plan(operands, replace(multiply, extra_arguments=(operands.b.name,)))
