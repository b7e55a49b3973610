"""The lab's GEMM for a few rows and constant weights, which it packs to be read in order."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.bases.sliced_config import POWERS_OF_TWO, SlicedConfig
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.launches.packing import in_panels
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register

# Past both, a tile in local memory saves more reads than it costs.
_MOST_ROWS, _MOST_RESULTS = 16, 2**16


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabThin(SlicedConfig):
    family = "lab_thin"
    kernel_files = ("reshape_rhs.cl", "lab_thin.cl", "lab_reduce.cl")
    packed_operands = ("rhs",)
    wm = 1

    m0: int = size(range(1, 17))
    n0: int = size((2, 4, 8))
    k0: int = size(range(1, 17))
    wn: int = size(range(1, 257))
    slices: int = size(POWERS_OF_TWO)
    fill: int = size(range(65))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.kind == "gpu"

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for m0, k0 in ((1, [2, 4, 8]), (2, [4, 8]), (4, [4, 8]), (8, [2, 4])):
            blocks = {"m0": m0, "k0": k0}
            yield from valid_product(cls, **blocks, n0=[2, 4], slices=[128, 256])
            for wn, slices in ((2, 128), (4, 64), (8, 16)):
                yield from valid_product(cls, **blocks, n0=4, wn=wn, slices=slices, fill=[0, 2])
            # A Mali has no fast local memory, so these split K only between work-groups.
            yield from valid_product(cls, m0=m0, n0=4, k0=k0[0], wn=[16, 64], fill=[0, 4, 16])

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        is_thin = problem.m <= _MOST_ROWS or problem.m * problem.n <= _MOST_RESULTS
        return problem.rhs_constant and is_thin and min(problem.m, 4) <= self.m0 < 2 * problem.m

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        operands = Operands(job, device).pack_rhs(in_panels(self.tile[1]))
        return self.split_plan(operands, self.block_macros(job.problem))
