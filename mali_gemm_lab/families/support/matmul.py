"""What the MatMul families share: operands in place, and blocks that shrink to the shape."""

from collections.abc import Iterator

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.support import mmul
from mali_gemm_lab.families.support.grid import WIDTHS, default_local_size, exact_grid, shrink
from mali_gemm_lab.families.support.operands import Multiply


class MatMulConfig(Config):
    op = "matmul"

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
    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        loads_along_k = not job.problem.adj_lhs or job.problem.adj_rhs
        if loads_along_k and self.k0 not in WIDTHS:
            yield f"k0={self.k0} is no vector width: use 1, 2, 3, 4, 8 or 16"

    def multiply(self, kernel: str, problem: Problem) -> Multiply:
        m0, n0 = self.blocks(problem)
        return Multiply(
            self.kernel_files[0],
            kernel,
            {"M0": m0, "N0": n0, "K0": self.k0},
            exact_grid(problem, m0, n0),
            self.lws or default_local_size(problem, n0),
        )


class MmulMatMulConfig(MatMulConfig):
    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        yield from mmul.local_size_refusals(self.lws)

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        yield from mmul.depth_refusals(job.problem)
        m0, n0 = self.blocks(job.problem)
        ones = int(job.problem.quantized)  # the operand that forms the row and column sums
        yield from mmul.stand_in_refusals((m0 + ones, n0 + ones), self.lws, device)
        if (activation := job.problem.activation) and activation.name != "identity":
            yield f"{self.family} fuses no activation: use the native MatMul"

    def multiply(self, kernel: str, problem: Problem, device: DeviceInfo) -> Multiply:
        file, blocks = self.kernel_files[0], self.blocks(problem)
        return mmul.multiply(file, kernel, problem, device, blocks, self.lws)
