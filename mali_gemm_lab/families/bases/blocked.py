"""What ACL's GEMM families share: each work-item computes one M0 x N0 block of the result."""

from collections.abc import Iterator
from typing import ClassVar

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.conv_form import POINTWISE
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.launches import texture
from mali_gemm_lab.families.launches.grid import default_local_size, power_of_two_grid
from mali_gemm_lab.families.launches.operands import Multiply
from mali_gemm_lab.families.launches.packing import RhsPacking
from mali_gemm_lab.families.support.source import Macros


class BlockedConfig(Config):
    """Each subclass declares m0, n0 and k0 as parameters, with its own limits."""

    m0: int
    n0: int
    k0: int

    def multiply(self, file: str, kernel: str, problem: Problem) -> Multiply:
        """The kernel with ACL's work sizes. A packed operand brings its own block macros."""
        m0, macros, form = self.m0, Macros(), problem.conv_form
        if self.runs_line_by_line and form and form.kind == POINTWISE:
            problem = problem.resized(m=form.width, batch=problem.m // form.width * problem.batch)
            macros["SHARED_RHS"] = problem.batch > 1
        if "lhs" not in self.packed_operands:
            m0 = macros["M0"] = min(self.m0, problem.m)
        if "rhs" not in self.packed_operands:
            macros |= {"N0": self.n0, "K0": self.k0}
        local_size = self.lws or default_local_size(problem, self.n0)
        grid = power_of_two_grid(problem, m0, self.n0)
        return Multiply(file, kernel, macros, grid, local_size, seen_as=problem)


class PackedRhsConfig(BlockedConfig):
    """A family that packs the right operand before it multiplies."""

    packed_operands: ClassVar[tuple[str, ...]] = ("rhs",)

    h0: int
    rhs_interleave: bool
    rhs_transpose: bool

    def rhs_packing(self) -> RhsPacking:
        return RhsPacking(self.n0, self.k0, self.h0, self.rhs_interleave, self.rhs_transpose)


class TexturedRhsConfig(PackedRhsConfig):
    """A float family, which may read the packed operand as an image."""

    rhs_image: bool

    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        if self.rhs_image:
            yield from texture.block_refusals(self.n0, self.k0, self.rhs_transpose)

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if self.rhs_image and min(self.n0, self.k0, self.h0) >= 1:
            shape = self.rhs_packing().shape(job.rhs_batch, job.problem.n, job.problem.k)
            yield from texture.size_refusals(shape, device)
