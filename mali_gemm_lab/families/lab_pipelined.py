"""The lab's GEMM for GPUs that copy into local memory while they compute: a ring of stages."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.families.bases.grouped_config import FLOAT_BYTES
from mali_gemm_lab.families.bases.tiled_config import LARGEST_LOCAL_MEMORY, TiledConfig
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.source import Macros

_BLOCKS = ((4, 4), (7, 4), (8, 4), (7, 8), (8, 8))


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabPipelined(TiledConfig):
    family = "lab_pipelined"
    kernel_files = ("lab_pipelined.cl", "lab_reduce.cl")
    fewest_stages, most_stages = 2, 4

    m0: int = size((4, 7, 8, 16))
    n0: int = size((4, 8, 16))
    k0: int = size((8, 16))
    wm: int = size((4, 8, 16, 32))
    wn: int = size((8, 16, 32))
    slices: int = size((1, 2, 4, 8, 16))
    fill: int = size(range(9))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.has_async_copy

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for wm, wn in ((4, 8), (4, 16), (8, 8), (8, 16), (16, 8), (16, 16)):
            slices = [count for count in (1, 2, 4, 8) if 128 <= wm * wn * count <= 256]
            group = {"k0": [8, 16], "wm": wm, "wn": wn, "slices": slices, "fill": [0, 1, 2, 3]}
            for m0, n0 in (*_BLOCKS, *[(8, 16)] * (wm == 16)):
                for config in valid_product(cls, m0=m0, n0=n0, **group):
                    assert isinstance(config, LabPipelined)
                    if cls.fewest_stages * config.stage_bytes <= LARGEST_LOCAL_MEMORY:
                        yield config

    @property
    def stage_bytes(self) -> int:
        _, columns, depth = self.tile
        return FLOAT_BYTES * depth * (round_up(self.m0, 4) * self.wm + 4 + columns)

    def lanes(self, problem: Problem) -> int:
        return 4 if problem.n % 4 == 0 else 1

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        macros: Macros = {"ASYNC_COPY": device.has_async_copy and job.problem.dtype == "f32"}
        return self.tiled_plan(job, device, macros)
