"""What the families share whose work-items form teams, and which split K among work-groups."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import ceil_div, round_up
from mali_gemm_lab.families.bases.own_config import OwnConfig
from mali_gemm_lab.families.launches.float_plan import FLOAT_ACTIVATION, float_plan
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.support.source import Macros

FLOAT_BYTES = 4
_REDUCE_GROUP = 64


class Grid(NamedTuple):
    """How a problem is divided among work-groups."""

    rows: int  # of a tile
    tiles: int  # in one batch
    depth: int  # of one split of K
    splits: int


class GroupedConfig(OwnConfig):
    """A work-group is `slices` teams of `wm` by `wn` work-items."""

    m0: int
    n0: int
    k0: int
    wm: int
    wn: int
    slices: int
    fill: int

    @property
    def group(self) -> int:
        return self.wm * self.wn * self.slices

    @property
    def tile(self) -> tuple[int, int, int]:
        """A group's rows, columns and step of K."""
        return self.m0 * self.wm, self.n0 * self.wn, self.k0 * self.slices

    def grid(self, problem: Problem, device: DeviceInfo) -> Grid:
        """K is split so that each compute unit gets up to `fill` groups."""
        rows, (_, columns, step) = self.block_rows(problem) * self.wm, self.tile
        tiles = ceil_div(problem.m, rows) * ceil_div(problem.n, columns)
        most_splits = max(1, self.fill * device.compute_units // (tiles * problem.batch))
        depth = round_up(ceil_div(problem.k, most_splits), step)
        return Grid(rows, tiles, depth, ceil_div(problem.k, depth))

    def block_rows(self, problem: Problem) -> int:
        """M0, which a family may shrink to the problem."""
        return self.m0

    def packs_rhs(self, problem: Problem) -> bool:
        return "rhs" in self.packed_operands

    @abstractmethod
    def least_local_bytes(self, problem: Problem) -> int: ...

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if self.group > (limit := min(device.max_work_group_size, device.max_work_item_sizes[0])):
            yield (
                f"a group of {self.group} work-items is over the limit of {limit}: "
                "lower wm, wn or slices"
            )
        if (local_bytes := self.least_local_bytes(job.problem)) > device.local_memory_bytes:
            yield (
                f"the group needs {local_bytes:,} bytes of local memory and {device.name} has "
                f"{device.local_memory_bytes:,}: use smaller blocks or fewer slices"
            )

    def split_plan(self, operands: Operands, macros: Macros, *more_arguments: str) -> Plan:
        """A group for each tile and share of K, then their reduction."""
        job, device = operands.job, operands.device
        problem, width, kernel, group = job.problem, int(macros["N0"]), self.family, self.group
        _, tiles, depth, splits = self.grid(problem, device)
        shape = (splits, problem.batch, problem.m, round_up(problem.n, width))
        partials = Buffer("partials", shape, np.dtype(np.float32))
        output: Macros = {"N0": width, "ALIGNED_N": problem.n % width == 0}
        splitting = (partials.name if splits > 1 else "a", splits, depth)
        multiply = Multiply(
            f"{kernel}.cl",
            kernel,
            macros | output | {"SPLIT": splits > 1},
            (group * tiles, splits, problem.batch),
            (group, 1, 1),
            needs_local_size=True,
            extra_arguments=splitting + more_arguments,
        )
        plan = float_plan(operands, multiply, FLOAT_ACTIVATION)
        if splits == 1:
            return plan
        reduction = replace(
            multiply,
            file="lab_reduce.cl",
            kernel="lab_reduce",
            macros=output,
            global_size=(problem.m * ceil_div(problem.n, width), problem.batch, 1),
            local_size=(_REDUCE_GROUP, 1, 1),
            extra_arguments=splitting,
        )
        ending = float_plan(operands, reduction, FLOAT_ACTIVATION).launches[-1]
        return Plan((*plan.buffers, partials), (*plan.launches, ending), plan.emulated)
