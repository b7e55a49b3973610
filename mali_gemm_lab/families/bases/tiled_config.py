"""What the families share whose work-groups stage tiles in local memory, as kernels/lab_tiles.h."""

from collections.abc import Iterator
from typing import ClassVar

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.families.bases.grouped_config import FLOAT_BYTES, GroupedConfig
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.support.source import Macros

LARGEST_LOCAL_MEMORY = 48 * 1024
_SMALLEST_TILE = (8, 32)
_MOST_PADDING = 1.4
_MOST_SUMS = 2**18  # a CPU keeps them on its stack, and no GPU has so many registers


class TiledConfig(GroupedConfig):
    fewest_stages: ClassVar[int]
    most_stages: ClassVar[int]

    @property
    def stage_bytes(self) -> int:
        """A's rows are an odd number of vectors apart, so that they fall on different banks."""
        rows, columns, depth = self.tile
        return FLOAT_BYTES * (rows * (depth // 4 | 1) * 4 + depth * columns)

    @property
    def _row_bytes(self) -> int:
        """Local memory for one row of every work-item's sums, when the slices add up."""
        return FLOAT_BYTES * self.group * self.n0

    def lanes(self, problem: Problem) -> int:
        """How many results are stored at once."""
        return 4

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        """Whether a smaller tile could not save much padding."""
        rows, columns, _ = self.tile
        least = round_up(problem.m, _SMALLEST_TILE[0]) * round_up(problem.n, _SMALLEST_TILE[1])
        return round_up(problem.m, rows) * round_up(problem.n, columns) <= _MOST_PADDING * least

    def least_local_bytes(self, problem: Problem) -> int:
        stores_directly = self.slices == 1 and self.lanes(problem) == 4
        return max(self.fewest_stages * self.stage_bytes, 0 if stores_directly else self._row_bytes)

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if (sums := self.m0 * self.n0 * self.group) > _MOST_SUMS:
            yield f"the group has {sums:,} sums and the limit is {_MOST_SUMS:,}: use smaller blocks"

    def tiled_plan(self, operands: Operands, own: Macros) -> Plan:
        job, device = operands.job, operands.device
        room = min(device.local_memory_bytes, LARGEST_LOCAL_MEMORY)
        stages = max(self.fewest_stages, min(room // self.stage_bytes, self.most_stages))
        macros: Macros = {
            "M0": self.m0,
            "COLS": self.n0,
            "N0": self.lanes(job.problem),
            "K0": self.k0,
            "WM": self.wm,
            "WN": self.wn,
            "SLICES": self.slices,
            "STAGES": stages,
            "ROWS_AT_ONCE": min(self.m0, max(1, stages * self.stage_bytes // self._row_bytes)),
        }
        return self.split_plan(operands, macros | own)
