"""The operands and NumPy's answers for the library's self-test, as `self_test.h` declares them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.kernel_library.c_literals import Code, array
from mali_gemm_lab.kernel_library.plan_tables import GENERATED, OPERANDS, quantization_of
from mali_gemm_lab.kernel_library.winners import Winner
from mali_gemm_lab.measuring.checking.bounds import Block, bounds
from mali_gemm_lab.measuring.checking.check import make_inputs

_PALETTE = 64
_SIDE = 4
_RANDOM_PATCHES = 12


def _picks(count: int, seed: int) -> np.ndarray:
    """Which value of the palette each cell has. `pick` in self_test.c is the same."""
    mixed = (np.arange(count, dtype=np.uint32) + np.uint32(seed << 28)) * np.uint32(0x9E3779B1)
    mixed = (mixed ^ (mixed >> np.uint32(15))) * np.uint32(0x85EBCA77)
    return ((mixed ^ (mixed >> np.uint32(13))) * np.uint32(0xC2B2AE3D)) >> np.uint32(26)


def _patches(job: Job) -> Iterator[Block]:
    """The corners, where partial blocks are, and then places at random."""
    rng, sizes = np.random.default_rng(0), np.array(job.dst_shape)
    sides = np.minimum((1, _SIDE, _SIDE), sizes)
    corners = np.array([(0, 0, 0), (0, 0, 1), (1, 1, 0), (1, 1, 1)]) * (sizes - sides)
    for start in [*corners, *rng.integers(0, sizes - sides + 1, (_RANDOM_PATCHES, 3))]:
        yield Block(*map(range, start, start + sides))


def _cells(job: Job, inputs: dict[str, np.ndarray]) -> dict[int, tuple[float, float]]:
    """Bounds by a cell's number. Cells that may be NaN or infinite are left out."""
    found: dict[int, tuple[float, float]] = {}
    numbering = np.arange(math.prod(job.dst_shape), dtype=np.int32).reshape(job.dst_shape)
    for block in _patches(job):
        low, high, may_be_nan = bounds(job, inputs, block)
        numbers = block.of(numbering)
        usable = np.isfinite(low) & np.isfinite(high) & ~np.asarray(may_be_nan, bool)
        limits = (np.float64(side[usable]).tolist() for side in (low, high))
        found |= dict(zip(numbers[usable].tolist(), zip(*limits, strict=True), strict=True))
    return found


def answer_tables(winners: Sequence[Winner]) -> str:
    tables, cases = [f'{GENERATED}#include "self_test.h"\n'], []
    for number, job in enumerate(one.job for one in winners):
        palettes, inputs = [], {}
        made = make_inputs(job)
        for seed, name in enumerate(OPERANDS[: len(made)]):
            usual = made[name]
            palette = np.resize(usual.reshape(-1)[:_PALETTE], _PALETTE)
            inputs[name] = palette[_picks(math.prod(usual.shape), seed)].reshape(usual.shape)
            palettes.append(palette.view(f"u{palette.itemsize}").tolist())
        cells = [(cell, *limits) for cell, limits in sorted(_cells(job, inputs).items())]
        # C has no empty array.
        tables.append(array(f"static const Cell cells_{number}", cells or [(0, 0, 0)]))
        cases.append((palettes, quantization_of(job), len(cells), Code(f"cells_{number}")))
    return "\n".join([*tables, array("const Case cases", cases)])
