"""The right answers, from NumPy alone: nothing here shares code with a kernel."""

import math
from collections.abc import Callable

import numpy as np

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.q4_layout import BLOCK, BLOCK_BYTES, nibbles
from mali_gemm_lab.core.requant import Requant

_ERF_STEP = 2.0**-10
_ERF_KNOTS = np.arange(0, 6 + _ERF_STEP, _ERF_STEP)  # beyond 6, erf is 1 in float64
_ERF_VALUES = np.array([math.erf(knot) for knot in _ERF_KNOTS])
_ERF_SLOPES = 2 / math.sqrt(math.pi) * np.exp(-(_ERF_KNOTS**2))


def _erf(x: np.ndarray) -> np.ndarray:
    """Within 1e-10, by Taylor's series at the nearest knot. NumPy has no erf; math's is slow."""
    size = np.fmin(np.abs(x), _ERF_KNOTS[-1])
    nearest = np.rint(size / _ERF_STEP).astype(np.intp)
    knot = nearest * _ERF_STEP
    gap = size - knot
    return np.copysign(_ERF_VALUES[nearest] + _ERF_SLOPES[nearest] * gap * (1 - knot * gap), x)


_ACTIVATIONS: dict[str, Callable[[np.ndarray, float, float], np.ndarray]] = {
    "identity": lambda x, a, b: x,
    "relu": lambda x, a, b: np.maximum(x, 0),
    "brelu": lambda x, a, b: np.minimum(a, np.maximum(x, 0)),
    "lu_brelu": lambda x, a, b: np.minimum(a, np.maximum(x, b)),
    "lrelu": lambda x, a, b: np.where(x > 0, x, a * x),
    "linear": lambda x, a, b: a * x + b,
    "abs": lambda x, a, b: np.abs(x),
    "square": lambda x, a, b: x * x,
    "sqrt": lambda x, a, b: np.sqrt(np.maximum(x, 0)),  # the check deals with negative sums
    "logistic": lambda x, a, b: 0.5 + 0.5 * np.tanh(x / 2),
    "tanh": lambda x, a, b: a * np.tanh(b * x),
    "srelu": lambda x, a, b: np.logaddexp(0, x),
    "elu": lambda x, a, b: np.where(x >= 0, x, a * np.expm1(np.minimum(x, 0))),
    "hard_swish": lambda x, a, b: x * np.clip(x + 3, 0, 6) / 6,
    "gelu": lambda x, a, b: x * (1 + _erf(x / math.sqrt(2))) / 2,
}


def activate(x: np.ndarray, activation: Activation) -> np.ndarray:
    return _ACTIVATIONS[activation.name](x, activation.a, activation.b)


def requantise(x: np.ndarray, requant: Requant, dtype: np.dtype) -> np.ndarray:
    multiplier, shift = (np.asarray(v, np.int64) for v in (requant.multiplier, requant.shift))
    right = np.maximum(shift, 0)
    widened = (x.astype(np.int64) << np.maximum(-shift, 0)).astype(np.int32).astype(np.int64)
    high = (widened * multiplier + 2**30) >> 31
    scaled = np.sign(high) * ((np.abs(high) + (1 << right) // 2) >> right)
    return np.clip(scaled + requant.offset, *requant.bounds(dtype)).astype(dtype)


def dequantise(
    steps: range, weights: np.ndarray, scales: np.ndarray, zero_points: np.ndarray
) -> np.ndarray:
    """These steps along K of the 4-bit weights in `q4_buffers`, as a row for each column."""
    first, end = steps.start // BLOCK, (steps.stop - 1) // BLOCK + 1
    zeros = nibbles(zero_points[:, first // 2 : end // 2 + 1])[:, first % 2 :][:, : end - first]
    levels = nibbles(weights[:, first * BLOCK_BYTES : end * BLOCK_BYTES])
    distances = (
        levels.view(np.int8).reshape(len(levels), -1, BLOCK) - zeros.view(np.int8)[..., None]
    )
    values = distances * scales[:, first:end, None].astype(np.float64)
    return values.reshape(len(levels), -1)[:, steps.start % BLOCK :][:, : len(steps)]
