"""Operands for a measured job, and the check that every timed result must pass first."""

import math
from dataclasses import dataclass

import numpy as np

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.runtime.reference import activate, requantise

# Past this many multiplications, the reference covers a sample of rows and columns.
FULL_CHECK_LIMIT = 2**31
_EDGE_LINES = 32
_SAMPLED_LINES = 64
# Up to this K, sums of the f16 operands stay exact in half precision, whatever their order.
_EXACT_HALF_K = 2**14

Lines = slice | np.ndarray


def _floats(rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Magnitudes from 1/2 to 1, so that no term of a sum is too small to be missed."""
    if dtype == np.float16:
        return np.array([-1, -0.5, 0.5, 1], dtype)[rng.integers(0, 4, shape, np.uint8)]
    bits = rng.integers(0, 2**32, shape, np.uint32)
    bits &= np.uint32(0x807FFFFF)
    bits |= np.uint32(0x3F000000)
    return bits.view(np.float32)


def _sum_scale(k: int) -> float:
    """A power of two that keeps results near 1, where no activation has flattened out."""
    return 2.0 ** -min(round(math.log2(k) / 2), 10)


def make_inputs(job: Job) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    problem, dtype = job.problem, job.element
    if problem.quantized:
        a, b = (
            rng.integers(0, 256, s, np.uint8).view(dtype) for s in (job.lhs_shape, job.rhs_shape)
        )
        return {"a": a, "b": b, "bias": rng.integers(-5000, 5000, problem.n, np.int32)}
    a, b = _floats(rng, job.lhs_shape, dtype), _floats(rng, job.rhs_shape, dtype)
    b *= dtype.type(_sum_scale(problem.k))
    if dtype == np.float16:
        a = np.sign(a)
    return {"a": a, "b": b, "bias": _floats(rng, (problem.n,), dtype)}


def _sample(extent: int, rng: np.random.Generator) -> np.ndarray:
    """Both edges, where partial blocks are, and random lines between them."""
    edges = np.arange(min(_EDGE_LINES, extent))
    return np.unique(np.r_[edges, extent - 1 - edges, rng.integers(0, extent, _SAMPLED_LINES)])


@dataclass(frozen=True)
class _Region:
    rows: Lines
    cols: Lines
    low: np.ndarray
    high: np.ndarray
    may_be_nan: np.ndarray | None = None


def _float_region(job: Job, sums: np.ndarray, rows: Lines, cols: Lines) -> _Region:
    problem = job.problem
    eps, term = float(np.finfo(job.element).eps), _sum_scale(problem.k)
    if problem.dtype == "f32":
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
        ends = [activate(x, activation) for x in (low, sums, high)]
        # OpenCL allows its transcendental functions several units in the last place.
        slack = 8 * eps * (np.abs(ends[1]) + max(1, abs(activation.a), abs(activation.b)) / 4)
        low, high = np.minimum.reduce(ends) - slack, np.maximum.reduce(ends) + slack
    return _Region(rows, cols, low.astype(np.float32), high.astype(np.float32), may_be_nan)


class Check:
    """The bounds within which each cell of a job's result must lie."""

    def __init__(self, job: Job, inputs: dict[str, np.ndarray]) -> None:
        self._job, self._inputs = job, inputs
        problem, everything = job.problem, slice(None)
        self._sampled = problem.flops // 2 > FULL_CHECK_LIMIT
        parts: list[tuple[Lines, Lines]] = [(everything, everything)]
        if self._sampled:
            rng = np.random.default_rng(0)
            parts = [(_sample(problem.m, rng), everything), (everything, _sample(problem.n, rng))]
        self._regions = [self._region(rows, cols) for rows, cols in parts]

    def _region(self, rows: Lines, cols: Lines) -> _Region:
        job, problem = self._job, self._job.problem
        a, b = self._inputs["a"], self._inputs["b"]
        a = (a.swapaxes(1, 2) if problem.adj_lhs else a)[:, rows].astype(np.float64)
        b = (b.swapaxes(1, 2) if problem.adj_rhs else b)[:, :, cols].astype(np.float64)
        # In float64, sums of 8-bit products are exact too.
        sums = (a + job.a_offset) @ (b + job.b_offset) if problem.quantized else a @ b
        if problem.bias:
            sums += self._inputs["bias"][cols]
        if not problem.quantized:
            return _float_region(job, sums, rows, cols)
        exact = sums.astype(np.int64).astype(np.int32)
        exact = requantise(exact, job.requant, job.element) if job.requant else exact
        return _Region(rows, cols, exact, exact)

    def fault(self, dst: np.ndarray) -> str:
        """What is wrong with a result, or nothing."""
        dst = dst.astype(np.float32) if dst.dtype == np.float16 else dst
        for region in self._regions:
            got = dst[:, region.rows][:, :, region.cols]
            right = (got >= region.low) & (got <= region.high)
            if region.may_be_nan is not None:
                right |= region.may_be_nan & np.isnan(got)
            if not right.all():
                return self._describe(region, got, right)
        if self._sampled and self._regions[0].may_be_nan is None and np.isnan(dst).any():
            return f"{np.isnan(dst).sum():,} of {dst.size:,} cells are NaN or were never written"
        return ""

    def _describe(self, region: _Region, got: np.ndarray, right: np.ndarray) -> str:
        cell = z, i, j = np.unravel_index(np.argmin(right), right.shape)
        row = np.arange(self._job.problem.m)[region.rows][i]
        col = np.arange(self._job.problem.n)[region.cols][j]
        expected = (float(region.low[cell]) + float(region.high[cell])) / 2
        found = "NaN or was never written" if np.isnan(got[cell]) else f"{got[cell]:.7g}"
        return (
            f"{right.size - np.count_nonzero(right):,} of {right.size:,} checked cells differ from "
            f"NumPy's answer: dst[{z}, {row}, {col}] is {found}, not {expected:.7g}"
        )
