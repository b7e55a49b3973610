"""The lab's GEMM for thin, shallow or small products: no staging, and K split two ways."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.families.bases.sliced_config import POWERS_OF_TWO, SlicedConfig
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabDirect(SlicedConfig):
    family = "lab_direct"
    kernel_files = ("lab_direct.cl", "lab_reduce.cl")

    m0: int = size(range(1, 17))
    n0: int = size((2, 4, 8, 16))
    k0: int = size((2, 4, 8, 16))
    wm: int = size(range(1, 257))
    wn: int = size(range(1, 257))
    slices: int = size(POWERS_OF_TWO)
    fill: int = size(range(65))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.kind == "gpu"

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        # For a single row, the work-items of a group divide K and add up in local memory.
        for wn, slices in ((2, 64), (2, 128), (4, 32), (4, 64), (8, 32), (16, 16)):
            yield from valid_product(cls, n0=4, k0=[2, 4, 8], wn=wn, slices=slices, fill=[0, 2])
        # A Mali has no fast local memory, so these split K only between work-groups.
        yield from valid_product(cls, n0=[4, 8, 16], k0=[4, 8], wn=[16, 64], fill=[0, 4, 16])
        for wm, wn in ((4, 16), (16, 8)):
            blocks = {"m0": [2, 4, 8], "n0": [4, 8], "k0": 4}
            yield from valid_product(cls, **blocks, wm=wm, wn=wn, fill=[0, 4, 16])
        # For a few rows, K is again divided within a group.
        for wn, slices in ((4, 64), (8, 16)):
            yield from valid_product(cls, m0=[4, 8], n0=4, k0=4, wn=wn, slices=slices, fill=[0, 2])

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        macros = self.block_macros(job.problem) | {"ALIGNED_K": job.problem.k % self.k0 == 0}
        return self.split_plan(Operands(job, device), macros)
