"""What the kernels on Arm's matrix-multiply builtin share: their window and their limits."""

import math
from collections.abc import Iterator
from dataclasses import replace

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.support.grid import exact_grid
from mali_gemm_lab.families.support.operands import Multiply
from mali_gemm_lab.families.support.source import Macros

SIDE = 4  # the hardware's tile is SIDE x SIDE blocks
LANES = SIDE * SIDE
DEFAULT_LOCAL_SIZE: Sizes = (32, 2, 1)
_LANE_BYTES = 4


def window(problem: Problem, m0: int, n0: int) -> Sizes:
    x, y, z = exact_grid(problem, m0, n0)
    return (LANES * ceil_div(x, SIDE), ceil_div(y, SIDE), z)


def local_size_refusals(lws: Sizes | None) -> Iterator[str]:
    if lws is not None and lws[0] % LANES:
        yield f"lws x={lws[0]} splits the 16 lanes of a multiply: use a multiple of 16"


def k_step(problem: Problem) -> int:
    return LANES if problem.quantized else SIDE


def depth_refusals(problem: Problem) -> Iterator[str]:
    if problem.k % (step := k_step(problem)):
        yield f"k={problem.k} is no multiple of {step}, and MMUL has no tail: use another family"


def stand_in_refusals(
    blocks: tuple[int, int], lws: Sizes | None, device: DeviceInfo
) -> Iterator[str]:
    """`blocks` counts the operands of each side that a lane passes through local memory."""
    if device.has_mmul:
        return
    items = math.prod(_stand_in_local_size(lws))
    if items > device.max_work_group_size:
        yield (
            f"the MMUL stand-in cannot drop a local size, and {items} work-items exceed the "
            f"device's {device.max_work_group_size}: use a smaller lws"
        )
    elif (needed := _LANE_BYTES * sum(blocks) * items) > device.local_memory_bytes:
        yield (
            f"the MMUL stand-in needs up to {needed} bytes of local memory and the device has "
            f"{device.local_memory_bytes}: use a smaller lws, m0 or n0"
        )


def _stand_in_local_size(lws: Sizes | None) -> Sizes:
    return (LANES, 1, 1) if lws == DRIVERS_CHOICE else lws or DEFAULT_LOCAL_SIZE


def gemm_refusals(
    problem: Problem, blocks: tuple[int, int], lws: Sizes | None, device: DeviceInfo
) -> Iterator[str]:
    yield from stand_in_refusals(blocks, lws, device)
    yield from depth_refusals(problem)
    if problem.m < (m0 := blocks[0]):
        yield f"m0={m0} is more than m={problem.m}, and this kernel does not shrink it: lower m0"


def multiply(
    file: str,
    kernel: str,
    problem: Problem,
    device: DeviceInfo,
    blocks: tuple[int, int],
    lws: Sizes | None,
) -> Multiply:
    (m0, n0), local = blocks, lws or DEFAULT_LOCAL_SIZE
    macros: Macros = {"M0": m0, "N0": n0, "EMULATE_MMUL": not device.has_mmul}
    real = Multiply(file, kernel, macros, window(problem, m0, n0), local, k_step=k_step(problem))
    if device.has_mmul:
        return real
    local = _stand_in_local_size(lws)
    macros = macros | {"GROUP_ITEMS": math.prod(local)}
    return replace(real, macros=macros, local_size=local, needs_local_size=True, emulated=("mmul",))
