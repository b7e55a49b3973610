"""Right answers in NumPy. tests/measuring/test_reference.py holds them to ACL's own outputs."""

import math

import numpy as np

ACTIVATIONS = {
    "identity": lambda x, a, b: x,
    "relu": lambda x, a, b: np.maximum(x, 0),
    "brelu": lambda x, a, b: np.minimum(a, np.maximum(x, 0)),
    "lu_brelu": lambda x, a, b: np.minimum(a, np.maximum(x, b)),
    "lrelu": lambda x, a, b: np.where(x > 0, x, a * x),
    "linear": lambda x, a, b: a * x + b,
    "abs": lambda x, a, b: np.abs(x),
    "square": lambda x, a, b: x * x,
    "sqrt": lambda x, a, b: np.sqrt(x),
    "logistic": lambda x, a, b: 1 / (1 + np.exp(-x)),
    "tanh": lambda x, a, b: a * np.tanh(b * x),
    "srelu": lambda x, a, b: np.logaddexp(0, x),
    "elu": lambda x, a, b: np.where(x >= 0, x, a * np.expm1(x)),
    "hard_swish": lambda x, a, b: x * np.clip(x + 3, 0, 6) / 6,
    "gelu": lambda x, a, b: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
}
INEXACT_ACTIVATIONS = ("logistic", "tanh", "srelu", "elu", "gelu", "hard_swish", "sqrt")


def activate(x, activation):
    if activation is None:
        return x
    with np.errstate(invalid="ignore", over="ignore"):
        return ACTIVATIONS[activation.name](x, activation.a, activation.b)


def product(a, b):
    """`a[z] @ b[z % len(b)]` in float64, which is exact for 8-bit operands."""
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    return a @ (b[np.arange(len(a)) % len(b)] if a.ndim == b.ndim == 3 else b)


def gemm(a, b, alpha=1.0, beta=1.0, bias=None, activation=None):
    addend = 0 if bias is None else beta * bias.astype(np.float64)
    return activate(alpha * product(a, b) + addend, activation).astype(a.dtype)


def _rescale(x, multiplier, shift):
    x = (x * 2 ** max(-shift, 0) + 2**31) % 2**32 - 2**31
    high = min((x * multiplier + 2**30) // 2**31, 2**31 - 1)
    right = max(shift, 0)
    return (1 if high >= 0 else -1) * ((abs(high) + 2**right // 2) >> right)


def requantise(sums, requant, dtype):
    """ACL's two roundings, in Python's unbounded integers."""
    operands = (np.asarray(v).astype(object) for v in (sums, requant.multiplier, requant.shift))
    scaled = np.frompyfunc(_rescale, 3, 1)(*operands).astype(np.int64)
    low = np.iinfo(dtype).min if requant.min is None else requant.min
    high = np.iinfo(dtype).max if requant.max is None else requant.max
    return np.clip(scaled + requant.offset, low, high).astype(dtype)


def gemmlowp(a, b, a_offset=0, b_offset=0, bias=None, requant=None):
    sums = product(a.astype(np.int64) + a_offset, b.astype(np.int64) + b_offset).astype(np.int64)
    sums += 0 if bias is None else bias
    return sums.astype(np.int32) if requant is None else requantise(sums, requant, a.dtype)


def packed(lines, width, k0, strips, interleave, k_contiguous):
    """Pack `lines[z, line, k]`: A itself, or B transposed. Unspecified cells are zero."""
    batch, count, k = lines.shape
    padded = np.pad(lines, ((0, 0), (0, -count % (width * strips)), (0, -k % k0)))
    blocks = padded.reshape(batch, -1, strips, width, padded.shape[2] // k0, k0)
    strip, line, step, depth = 2, 3, 4, 5
    outer, inner = (line, depth) if k_contiguous else (depth, line)
    order = (outer, strip, inner) if interleave else (strip, outer, inner)
    return blocks.transpose(0, 1, step, *order).reshape(batch, blocks.shape[1], -1)


def in_planes(matrices, planes, fill):
    """`[Z, M, width]` stored as `[Z, D, H + pad, width]`."""
    height, depth, pad = planes
    stacked = matrices.reshape(len(matrices), depth, height, -1)
    return np.pad(stacked, ((0, 0), (0, 0), (0, pad), (0, 0)), constant_values=fill)
