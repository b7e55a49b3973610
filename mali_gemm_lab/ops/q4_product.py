"""The product with 4-bit weights on NumPy arrays, as ONNX Runtime's MatMulNBits holds them."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Q4, Problem
from mali_gemm_lab.core.q4_layout import BLOCK, BLOCK_BYTES, nibbles, paired
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.ops.arrays import as_array, as_bias, dtype_name
from mali_gemm_lab.ops.running import ConfigChoice, run

_USUAL_ZERO_POINT = 8


def gemm_q4(
    a: ArrayLike,
    packed: ArrayLike,
    scales: ArrayLike,
    zero_points: ArrayLike | None = None,
    config: ConfigChoice = None,
    *,
    bias: ArrayLike | None = None,
    activation: Activation | str | None = None,
    device: DeviceChoice = None,
) -> np.ndarray:
    """Compute `activation(a @ b + bias)` in float32, where `b` is `(4 bits - zero point) * scale`.

    The operands are those of ONNX Runtime's `MatMulNBits`. Each column of `b` is cut along K into
    blocks of 32 weights, or of a multiple of that, and the last block is padded.

    Args:
        a: `[..., K]`, of float32.
        packed: `[N, blocks, 16]`, of uint8. A byte has two weights, the first in its low bits.
        scales: `[N, blocks]`, of float32, or the same values in one row.
        zero_points: `[N, ceil(blocks / 2)]` of uint8, two to a byte, or float32 like the scales.
            Left out, every zero point is 8.
        config: A config or its text form. Left out, it is the best one known for the device.
        bias: One row `[N]`.
        activation: An `Activation`, or text such as "relu".
        device: A device or its name. Left out, it is the default device.

    Returns:
        `[..., N]`, of float32.
    """
    a, scales = as_array("a", a, range(1, 65)), as_array("scales", scales, (1, 2))
    dtype_name(["f32"], a=a, scales=scales)
    k = a.shape[-1]
    packed = _as_weights(packed, k)
    n, blocks, block_bytes = packed.shape
    zeros = _zero_points(zero_points, n, blocks)

    def for_each_32(values: np.ndarray) -> np.ndarray:
        return values.repeat(block_bytes // BLOCK_BYTES, axis=1)[:, : ceil_div(k, BLOCK)]

    are_floats = zeros.dtype.kind == "f"
    inputs = {
        "a": a,
        "b": packed.reshape(n, -1)[:, : ceil_div(k, BLOCK) * BLOCK_BYTES],
        "scales": for_each_32(_as_rows("scales", scales, n, blocks)),
        "zero_points": for_each_32(zeros) if are_floats else paired(for_each_32(zeros)),
    }
    if bias is not None:
        inputs["bias"] = as_bias(bias, a.dtype, [(n,)])
    m = math.prod(a.shape[:-1])
    problem = Problem(m, n, k, dtype=Q4, bias=bias is not None, activation=activation)
    dst = run(Job(problem, float_zero_points=are_floats), config, inputs, device)
    return dst.reshape(*a.shape[:-1], n)


def _as_weights(packed: ArrayLike, k: int) -> np.ndarray:
    packed = as_array("packed", packed, (3,))
    if packed.dtype != np.uint8:
        raise ValueError(f"packed is {packed.dtype}: give uint8, with two weights in each byte")
    n, blocks, block_bytes = packed.shape
    if block_bytes % BLOCK_BYTES:
        raise ValueError(
            f"packed has shape {packed.shape}, and so blocks of {2 * block_bytes} weights: "
            f"quantise to 4 bits with a block size of {BLOCK}, or a multiple of that"
        )
    if blocks != (wanted := ceil_div(k, 2 * block_bytes)):
        raise ValueError(
            f"packed has shape {packed.shape}, but a has K={k}: for 4-bit weights in blocks of "
            f"{2 * block_bytes}, give it shape {(n, wanted, block_bytes)}"
        )
    return packed


def _as_rows(name: str, values: np.ndarray, n: int, width: int) -> np.ndarray:
    if values.shape not in ((n, width), (n * width,)):
        raise ValueError(
            f"{name} has shape {values.shape}: for these weights and {values.dtype}, give it shape "
            f"{(n, width)} or {(n * width,)}"
        )
    return values.reshape(n, width)


def _zero_points(given: ArrayLike | None, n: int, blocks: int) -> np.ndarray:
    """One for each block."""
    if given is None:
        return np.full((n, blocks), _USUAL_ZERO_POINT, np.uint8)
    zeros = as_array("zero_points", given, (1, 2))
    if zeros.dtype == np.float32:
        return _as_rows("zero_points", zeros, n, blocks)
    if zeros.dtype != np.uint8:
        raise ValueError(f"zero_points is {zeros.dtype}: give uint8, two to a byte, or float32")
    return nibbles(_as_rows("zero_points", zeros, n, ceil_div(blocks, 2)))[:, :blocks]
