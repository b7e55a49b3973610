"""Operands for a measured job, and the check that every timed result must pass."""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Q4
from mali_gemm_lab.measuring.checking.bounds import (
    BLOCK_CELLS,
    Block,
    Bounds,
    blocks,
    bounds,
    sum_scale,
)

# Past this many multiplications, the reference covers a sample of rows and columns.
FULL_CHECK_LIMIT = 2**31
_EDGE_LINES = 32
_SAMPLED_LINES = 64
_LEAST_KEPT_BYTES = 16 * 2**20


def _stretches(array: np.ndarray) -> Iterator[np.ndarray]:
    cells = array.reshape(-1)
    return (cells[start : start + BLOCK_CELLS] for start in range(0, cells.size, BLOCK_CELLS))


def _floats(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype, scale: float = 1.0
) -> np.ndarray:
    """Magnitudes from 1/2 to 1, so that no term of a sum is too small to be missed."""
    if dtype == np.float16:
        halves, values = np.empty(shape, dtype), np.array([-1, -0.5, 0.5, 1], dtype) * scale
        for cells in _stretches(halves):
            cells[:] = values[rng.integers(0, 4, cells.size, np.uint8)]
        return halves
    bits = rng.integers(0, 2**32, shape, np.uint32)
    bits &= np.uint32(0x807FFFFF)
    bits |= np.float32(scale / 2).view(np.uint32)  # a power of two has only an exponent
    return bits.view(np.float32)


def make_inputs(job: Job) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    problem, dtype = job.problem, job.element
    if problem.quantized:
        a, b = (
            rng.integers(0, 256, s, np.uint8).view(dtype) for s in (job.lhs_shape, job.rhs_shape)
        )
        return {"a": a, "b": b, "bias": rng.integers(-5000, 5000, problem.n, np.int32)}
    a = _floats(rng, job.lhs_shape, dtype)
    if problem.dtype == Q4:
        weights, scales, zeros = (buffer.shape for buffer in job.rhs_buffers)
        return {
            "a": a,
            "b": rng.integers(0, 256, weights, np.uint8),
            "bias": _floats(rng, (problem.n,), dtype),
            # A weight is about 8 steps from its zero point, so it is then as large as in f32.
            "scales": _floats(rng, scales, dtype, sum_scale(problem.k) / 8),
            "zero_points": rng.integers(0, 256, zeros, np.uint8),
        }
    b = _floats(rng, job.rhs_shape, dtype, sum_scale(problem.k))
    if dtype == np.float16:
        np.sign(a, out=a)
    return {"a": a, "b": b, "bias": _floats(rng, (problem.n,), dtype)}


def kept_bounds_bytes(job: Job) -> int:
    """The most that a check keeps. With a downloaded result, it stays under twice the result."""
    return max(_LEAST_KEPT_BYTES, job.result_bytes * 3 // 4)


def _sample(extent: int, rng: np.random.Generator) -> np.ndarray:
    """Both edges, where partial blocks are, and random lines between them."""
    edges = np.arange(min(_EDGE_LINES, extent))
    return np.unique(np.r_[edges, extent - 1 - edges, rng.integers(0, extent, _SAMPLED_LINES)])


@dataclass(slots=True)
class _Part:
    block: Block
    kept: Bounds | None
    passed_crc: int | None = None  # of the last cells that passed, where no bounds are kept


class Check:
    """Compares results with NumPy's answer. Bounds that it has no room to keep are made again."""

    def __init__(self, job: Job, inputs: dict[str, np.ndarray]) -> None:
        self._job, self._inputs = job, inputs
        problem = job.problem
        rows, cols = range(problem.m), range(problem.n)
        sampled = problem.flops // 2 > FULL_CHECK_LIMIT
        if sampled:
            rng = np.random.default_rng(0)
            some_rows, some_cols = _sample(problem.m, rng), _sample(problem.n, rng)
            regions = [blocks(job, some_rows, cols), blocks(job, rows, some_cols)]
        else:
            regions = [blocks(job, rows, cols)]
        allows_nan = problem.activation is not None and problem.activation.name == "sqrt"
        self._looks_for_nan = sampled and not (problem.quantized or allows_nan)
        self._room = kept_bounds_bytes(job)
        self._regions = [[self._part(block) for block in region] for region in regions]

    def _part(self, block: Block) -> _Part:
        kept = bounds(self._job, self._inputs, block) if self._room > 0 else None
        self._room -= kept.nbytes if kept else 0
        return _Part(block, kept)

    def fault(self, dst: np.ndarray, name: str = "dst") -> str:
        """What is wrong with a result that the user knows as `name`, or nothing."""
        for region in self._regions:
            if faults := [fault for part in region if (fault := self._wrong_cells(part, dst))]:
                wrong = sum(count for count, _ in faults)
                checked = sum(math.prod(map(len, part.block)) for part in region)
                return (
                    f"{wrong:,} of {checked:,} checked cells differ from NumPy's answer: "
                    f"{name}{faults[0][1]}"
                )
        if self._looks_for_nan and (
            count := sum(np.count_nonzero(np.isnan(cells)) for cells in _stretches(dst))
        ):
            return f"{count:,} of {dst.size:,} cells are NaN or were never written"
        return ""

    def _wrong_cells(self, part: _Part, dst: np.ndarray) -> tuple[int, str] | None:
        """Their number, and the first of them in words."""
        got, allowed, crc = part.block.of(dst), part.kept, None
        if allowed is None:
            # Launches mostly repeat a result bit for bit, and any change to one cell changes a CRC.
            got = np.ascontiguousarray(got)
            crc = zlib.crc32(got.data)
            if crc == part.passed_crc:
                return None
            allowed = bounds(self._job, self._inputs, part.block)
        right = allowed.admit(got)
        if right.all():
            part.passed_crc = crc
            return None
        cell = np.unravel_index(np.argmin(right), right.shape)
        place = [int(lines[index]) for lines, index in zip(part.block, cell, strict=True)]
        expected = (float(allowed.low[cell]) + float(allowed.high[cell])) / 2
        found = "NaN or was never written" if np.isnan(got[cell]) else f"{float(got[cell]):.7g}"
        return right.size - int(np.count_nonzero(right)), f"{place} is {found}, not {expected:.7g}"
