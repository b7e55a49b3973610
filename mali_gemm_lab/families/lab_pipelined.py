"""The lab's GEMM for GPUs that copy into local memory while they compute: a ring of stages."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from mali_gemm_lab.core.config import Config, flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.families.bases.grouped_config import FLOAT_BYTES
from mali_gemm_lab.families.bases.tiled_config import LARGEST_LOCAL_MEMORY, TiledConfig
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.launches.packing import in_panels
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.source import Macros

_LARGEST_STAGGERED_TILE = 2048
# By n0 and transpose: the values of m0, and the groups as (wm, wn, slices, k0).
_SPACE = {
    (4, False): (range(2, 9), ((4, 8, 4, 16), (4, 8, 8, 8), (8, 8, 2, 16), (16, 8, 1, 8))),
    (8, False): (
        range(3, 9),
        ((4, 8, 8, 4), (4, 16, 2, 8), (8, 8, 2, 4), (8, 8, 2, 8), (8, 8, 4, 4), (8, 8, 4, 8)),
    ),
    (12, False): (range(5, 9), ((4, 8, 4, 4), (4, 8, 8, 4), (8, 8, 4, 4))),
    (4, True): ((4, 8), ((16, 8, 1, 8),)),
    (8, True): (
        (7, 8),
        (
            (8, 8, 2, 4),
            (8, 16, 1, 16),
            (8, 16, 2, 8),
            (16, 8, 1, 16),
            (16, 16, 1, 8),
            (16, 16, 1, 16),
        ),
    ),
    (12, True): ((7, 8), ((16, 8, 2, 4),)),
}


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabPipelined(TiledConfig):
    family = "lab_pipelined"
    kernel_files = ("reshape_rhs.cl", "lab_pipelined.cl", "lab_reduce.cl")
    fewest_stages, most_stages = 2, 4

    m0: int = size(range(1, 17))
    n0: int = size((4, 8, 12, 16))
    k0: int = size((4, 8, 16, 32))
    wm: int = size((4, 8, 16, 32))
    wn: int = size((8, 16, 32))
    slices: int = size((1, 2, 4, 8, 16))
    fill: int = size(range(9))
    transpose: bool = flag()

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.has_ampere_ptx

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for (n0, transpose), (heights, groups) in _SPACE.items():
            for m0, (wm, wn, slices, k0), fill in product(heights, groups, range(4)):
                config = cls(
                    m0=m0, n0=n0, k0=k0, wm=wm, wn=wn, slices=slices, fill=fill, transpose=transpose
                )
                if cls.fewest_stages * config.stage_bytes <= LARGEST_LOCAL_MEMORY:
                    yield config

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        """Halves have to be converted on their way, so they are copied in the plain way."""
        return problem.dtype == "f32" and super().is_promising(problem, device)

    @property
    def stage_bytes(self) -> int:
        if not self.transpose:
            return super().stage_bytes
        _, columns, depth = self.tile
        return FLOAT_BYTES * depth * (round_up(self.m0, 4) * self.wm + 4 + columns)

    def lanes(self, problem: Problem) -> int:
        return 4 if problem.n % 4 == 0 else 1

    def packs_rhs(self, problem: Problem) -> bool:
        """Panels are a little faster, and copies of 16 bytes need rows that are aligned."""
        return problem.rhs_constant or problem.n % 4 != 0

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        problem, (rows, columns, _), operands = job.problem, self.tile, Operands(job, device)
        if packed := self.packs_rhs(problem):
            operands.pack_rhs(in_panels(columns))
        macros: Macros = {
            "ASYNC_COPY": device.has_ampere_ptx and problem.dtype == "f32",
            "PACKED": packed,
            "TRANSPOSE": self.transpose,
            "A_WIDTH": 1 if self.transpose or problem.k % 4 else 4,
            "STAGGER": rows * columns <= _LARGEST_STAGGERED_TILE and self.slices > 1,
        }
        return self.tiled_plan(operands, macros)
