"""The lab's GEMM for GPUs with real local memory: double-buffered tiles, and K split two ways."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.families.bases.own_config import OwnConfig, group_refusals, split_plan
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.source import Macros

_FLOAT_BYTES = 4
_LARGEST_LOCAL_MEMORY = 48 * 1024


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabTiled(OwnConfig):
    family = "lab_tiled"
    kernel_files = ("lab_tiled.cl", "lab_reduce.cl")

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
                in_registers = config.m0 * config.n0 * config._group <= 16384
                if in_registers and config._stage_bytes <= _LARGEST_LOCAL_MEMORY:
                    yield config

    @property
    def _group(self) -> int:
        return self.wm * self.wn * self.slices

    @property
    def _tile(self) -> tuple[int, int, int]:
        return self.m0 * self.wm, self.n0 * self.wn, self.k0 * self.slices

    @property
    def _stage_bytes(self) -> int:
        rows, columns, depth = self._tile
        return _FLOAT_BYTES * (rows * (depth // 4 | 1) * 4 + depth * columns)

    @property
    def _row_bytes(self) -> int:
        """Local memory for one row of every work-item's sums, when the slices add up."""
        return _FLOAT_BYTES * self._group * self.n0

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        least = max(self._stage_bytes, self._row_bytes if self.slices > 1 else 0)
        yield from group_refusals(self._group, least, device)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        room = min(device.local_memory_bytes, _LARGEST_LOCAL_MEMORY)
        stages = 2 if 2 * self._stage_bytes <= room else 1
        macros: Macros = {
            "M0": self.m0,
            "COLS": self.n0,
            "N0": 4,
            "K0": self.k0,
            "WM": self.wm,
            "WN": self.wn,
            "SLICES": self.slices,
            "STAGES": stages,
            "ROWS_AT_ONCE": min(self.m0, max(1, stages * self._stage_bytes // self._row_bytes)),
            "ALIGNED_K": job.problem.k % 4 == 0,
        }
        return split_plan(
            Operands(job, device),
            "lab_tiled",
            macros,
            tile=self._tile,
            group=self._group,
            fill=self.fill,
        )
