"""What the lab's own families share: float sums, their own work-groups, and splitting K."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Buffer, Plan, Sizes
from mali_gemm_lab.core.problem import FLOAT_TYPES
from mali_gemm_lab.core.values import ceil_div, round_up
from mali_gemm_lab.families.launches.float_plan import FLOAT_ACTIVATION, float_plan
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.support.source import Macros

_REDUCE_GROUP = 64


class OwnConfig(Config):
    dtypes: ClassVar[tuple[str, ...]] = FLOAT_TYPES

    def local_sizes(self, device: DeviceInfo) -> Sequence[Sizes | None]:
        return [None]

    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        if self.lws is not None:
            yield f"{self.family} sets its own work-groups: leave lws out"


def lanes_of(columns: int, device: DeviceInfo) -> int:
    """The widest vector that the device has, and of which whole ones make up `columns`."""
    widest = max(device.vector_width, 4)
    return next(lanes for lanes in (16, 8, 4, 2, 1) if lanes <= widest and columns % lanes == 0)


def vector_registers(cpu: DeviceInfo) -> int:
    """AVX2 has 16 of them. AVX-512 and NEON have 32."""
    return 16 if cpu.vector_width == 8 else 32


def group_refusals(items: int, local_bytes: int, device: DeviceInfo) -> Iterator[str]:
    if items > (limit := min(device.max_work_group_size, device.max_work_item_sizes[0])):
        yield f"a group of {items} work-items is over the limit of {limit}: lower wm, wn or slices"
    if local_bytes > device.local_memory_bytes:
        yield (
            f"the group needs {local_bytes:,} bytes of local memory and {device.name} has "
            f"{device.local_memory_bytes:,}: use smaller blocks or fewer slices"
        )


def split_depth(k: int, step: int, groups: int, fill: int, device: DeviceInfo) -> int:
    """How much of K one group takes, so that each compute unit gets up to `fill` groups."""
    splits = max(1, fill * device.compute_units // groups)
    return round_up(ceil_div(k, splits), step)


def split_plan(
    operands: Operands,
    kernel: str,
    macros: Macros,
    *,
    tile: tuple[int, int, int],
    group: int,
    fill: int,
    more_arguments: tuple[str, ...] = (),
) -> Plan:
    """A group for each `tile` (rows, columns, step of K) and share of K, then their reduction."""
    job, device = operands.job, operands.device
    problem, (rows, columns, step), width = job.problem, tile, int(macros["N0"])
    tiles = ceil_div(problem.m, rows) * ceil_div(problem.n, columns)
    depth = split_depth(problem.k, step, tiles * problem.batch, fill, device)
    splits = ceil_div(problem.k, depth)
    shape = (splits, problem.batch, problem.m, round_up(problem.n, width))
    partials = Buffer("partials", shape, np.dtype(np.float32))
    output: Macros = {"N0": width, "ALIGNED_N": problem.n % width == 0}
    splitting = (partials.name if splits > 1 else "a", splits, depth)
    multiply = Multiply(
        f"{kernel}.cl",
        kernel,
        macros | output,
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
