"""The lab's GEMM for GPUs with real local memory: double-buffered tiles, and K split two ways."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.families.bases.tiled_config import LARGEST_LOCAL_MEMORY, TiledConfig
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabTiled(TiledConfig):
    family = "lab_tiled"
    kernel_files = ("lab_tiled.cl", "lab_reduce.cl")
    fewest_stages, most_stages = 1, 2

    m0: int = size(range(1, 17))
    n0: int = size((4, 8, 12, 16))
    k0: int = size((4, 8, 16, 32))
    wm: int = size((4, 8, 16, 32))
    wn: int = size((8, 16, 32))
    slices: int = size(range(1, 17))
    fill: int = size(range(9))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.kind == "gpu"

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for wm, wn in ((4, 8), (8, 8), (8, 16), (16, 16)):
            slices = [count for count in (1, 2, 4, 8, 16) if 128 <= wm * wn * count <= 256]
            blocks = {"m0": [2, 4, 7, 8], "n0": [4, 8], "k0": [8, 16]}
            for config in valid_product(cls, **blocks, wm=wm, wn=wn, slices=slices, fill=[0, 1, 2]):
                assert isinstance(config, LabTiled)
                in_registers = config.m0 * config.n0 * config.group <= 16384
                if in_registers and config.stage_bytes <= LARGEST_LOCAL_MEMORY:
                    yield config

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        return self.tiled_plan(Operands(job, device), {"ALIGNED_K": job.problem.k % 4 == 0})
