"""The values between which a right result lies, worked out with NumPy one block at a time."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Q4
from mali_gemm_lab.measuring.checking.reference import activate, dequantise, requantise

# The arithmetic is in float64 and needs a dozen temporary arrays, so these set the memory it takes.
BLOCK_CELLS = 2**16
_OPERAND_CELLS = 2**18
# Up to this K, sums of the f16 operands stay exact in half precision, whatever their order.
_EXACT_HALF_K = 2**14

Lines = range | np.ndarray


def _index(lines: Lines) -> slice | np.ndarray:
    return slice(lines.start, lines.stop) if isinstance(lines, range) else lines


class Block(NamedTuple):
    """Some cells of a result. The rows or the columns, but not both, may be scattered."""

    batches: range
    rows: Lines
    cols: Lines

    def of(self, result: np.ndarray) -> np.ndarray:
        return result[_index(self.batches), _index(self.rows), _index(self.cols)]


class Bounds(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    may_be_nan: np.ndarray | None = None

    @property
    def nbytes(self) -> int:
        arrays = {id(array): array for array in self if array is not None}
        return sum(array.nbytes for array in arrays.values())

    def admit(self, cells: np.ndarray) -> np.ndarray:
        """Which of these cells are right."""
        if self.low is self.high:
            return cells == self.low
        cells = cells.astype(np.float32, copy=False)
        right = (cells >= self.low) & (cells <= self.high)
        if self.may_be_nan is not None:
            right |= self.may_be_nan & np.isnan(cells)
        return right


def sum_scale(k: int) -> float:
    """A power of two that keeps results near 1, where no activation has flattened out."""
    return 2.0 ** -min(round(math.log2(k) / 2), 10)


def blocks(job: Job, rows: Lines, cols: Lines) -> Iterator[Block]:
    """Cut these rows and columns of every batch into blocks."""
    problem = job.problem
    # Longer sides would cut K into pieces too short for a fast product.
    longest = _OPERAND_CELLS // min(problem.k, 128)
    width = min(len(cols), longest, max(512, BLOCK_CELLS // len(rows)))
    height = min(len(rows), longest, BLOCK_CELLS // width)
    operand_cells = max(width, height) * problem.k
    depth = max(1, min(BLOCK_CELLS // (width * height), _OPERAND_CELLS // operand_cells))
    batches = range(problem.batch)
    starts = batches[::depth], range(0, len(rows), height), range(0, len(cols), width)
    for z, i, j in product(*starts):
        yield Block(batches[z : z + depth], rows[i : i + height], cols[j : j + width])


def _sums(job: Job, inputs: Mapping[str, np.ndarray], block: Block) -> np.ndarray:
    """In float64, where sums of 8-bit products are exact too."""
    problem = job.problem
    batches, rows, cols = map(_index, block)
    a = inputs["a"].swapaxes(1, 2) if problem.adj_lhs else inputs["a"]
    b = inputs["b"].swapaxes(1, 2) if problem.adj_rhs else inputs["b"]
    depth, height, width = map(len, block)
    sums = np.zeros((depth, height, width))
    step = _OPERAND_CELLS // (depth * max(height, width))
    if problem.dtype == Q4:
        held = [inputs[buffer.name] for buffer in job.rhs_buffers]
        columns = [[array[z % len(b), cols] for array in held] for z in block.batches]
    for start in range(0, problem.k, step):
        lhs = a[batches, rows, start : start + step].astype(np.float64)
        if problem.dtype == Q4:
            steps = range(start, min(start + step, problem.k))
            rhs = np.stack([dequantise(steps, *arrays) for arrays in columns]).swapaxes(1, 2)
        elif len(b) == problem.batch:
            rhs = b[batches, start : start + step, cols].astype(np.float64)
        else:  # the batches take the matrices of B in turn
            parts = [b[z % len(b)][start : start + step, cols] for z in block.batches]
            rhs = np.stack(parts, dtype=np.float64)
        if problem.quantized:
            lhs += job.a_offset
            rhs += job.b_offset
        sums += lhs @ rhs
    if problem.bias:
        sums += inputs["bias"][cols]
    return sums


def _float_bounds(job: Job, sums: np.ndarray) -> Bounds:
    problem = job.problem
    eps, term = float(np.finfo(job.element).eps), sum_scale(problem.k)
    if job.element == np.float32:
        # K roundings of partial sums that grow as √K terms: eps·K/6 terms is one deviation.
        margin = np.abs(sums) * (2 * eps * math.sqrt(problem.k)) + eps * term * (problem.k + 4)
    else:
        rounding = eps * term * problem.k if problem.k > _EXACT_HALF_K else 0
        margin = np.abs(sums) * eps + rounding
    margin += 2 * eps if problem.bias else 0
    low, high = sums - margin, sums + margin
    may_be_nan = None
    if activation := problem.activation:
        may_be_nan = low < 0 if activation.name == "sqrt" else None
        first, middle, last = (activate(x, activation) for x in (low, sums, high))
        # OpenCL allows its transcendental functions several units in the last place.
        slack = 8 * eps * (np.abs(middle) + max(1, abs(activation.a), abs(activation.b)) / 4)
        low = np.minimum(np.minimum(first, middle), last) - slack
        high = np.maximum(np.maximum(first, middle), last) + slack
    return Bounds(low.astype(np.float32), high.astype(np.float32), may_be_nan)


def bounds(job: Job, inputs: Mapping[str, np.ndarray], block: Block) -> Bounds:
    sums = _sums(job, inputs, block)
    if not job.problem.quantized:
        return _float_bounds(job, sums)
    exact = sums.astype(np.int64).astype(np.int32)
    exact = requantise(exact, job.requant, job.element) if job.requant else exact
    return Bounds(exact, exact)
