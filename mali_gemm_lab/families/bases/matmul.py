"""What the MatMul families share: operands in place, and blocks that shrink to the shape."""

from collections.abc import Iterator

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.bases.mmul import MmulConfig
from mali_gemm_lab.families.launches.grid import WIDTHS, default_local_size, exact_grid, shrink
from mali_gemm_lab.families.launches.operands import Multiply
from mali_gemm_lab.families.support.source import Macros


class MatMulConfig(Config):
    op = "matmul"
    blocks_decision = "matmul_config"

    m0: int
    n0: int
    k0: int

    def blocks(self, problem: Problem) -> tuple[int, int]:
        m0 = shrink(self.m0, problem.m) if problem.adj_lhs else min(self.m0, problem.m)
        return m0, shrink(self.n0, problem.n)

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if job.problem.adj_lhs and self.m0 not in WIDTHS:
            yield f"m0={self.m0} is no vector width: with adj_lhs use 1, 2, 3, 4, 8 or 16"


class NativeMatMulConfig(MatMulConfig):
    general_purpose = True

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        loads_along_k = not job.problem.adj_lhs or job.problem.adj_rhs
        if loads_along_k and self.k0 not in WIDTHS:
            yield f"k0={self.k0} is no vector width: use 1, 2, 3, 4, 8 or 16"

    def multiply(self, file: str, kernel: str, problem: Problem) -> Multiply:
        m0, n0 = self.blocks(problem)
        macros: Macros = {"M0": m0, "N0": n0, "K0": self.k0}
        local_size = self.lws or default_local_size(problem, n0)
        return Multiply(file, kernel, macros, exact_grid(problem, m0, n0), local_size)


class MmulMatMulConfig(MatMulConfig, MmulConfig):
    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        yield from self.depth_refusals(job.problem)
        # In 8 bits, each side has one more operand, of ones, which forms the row and column sums.
        ones = 2 if job.problem.quantized else 0
        yield from self.stand_in_refusals(sum(self.blocks(job.problem)) + ones, device)
        if (activation := job.problem.activation) and activation.name != "identity":
            yield f"{self.family} fuses no activation: use the native MatMul"
