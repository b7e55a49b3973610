"""What the families with a packed right operand share."""

from collections.abc import Iterator
from typing import ClassVar

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.families.support import texture
from mali_gemm_lab.families.support.blocked import BlockedConfig
from mali_gemm_lab.families.support.packing import RhsPacking


class PackedRhsConfig(BlockedConfig):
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
