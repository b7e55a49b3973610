"""How 4-bit weights are held: as the operands of ONNX Runtime's MatMulNBits, in blocks of 32."""

import numpy as np

from mali_gemm_lab.core.plan import Buffer
from mali_gemm_lab.core.values import ceil_div

BLOCK = 32
BLOCK_BYTES = BLOCK // 2


def q4_buffers(batch: int, n: int, k: int, float_zero_points: bool = False) -> tuple[Buffer, ...]:
    """The weights, scales and zero points. Each has a row for every column of the product."""
    blocks, byte, real = ceil_div(k, BLOCK), np.dtype(np.uint8), np.dtype(np.float32)
    zeros, zero = (blocks, real) if float_zero_points else (ceil_div(blocks, 2), byte)
    return (
        Buffer("b", (batch, n, blocks * BLOCK_BYTES), byte),
        Buffer("scales", (batch, n, blocks), real),
        Buffer("zero_points", (batch, n, zeros), zero),
    )


def nibbles(pairs: np.ndarray) -> np.ndarray:
    """The two values of each byte along the last axis, the one in its low bits first."""
    return np.stack([pairs & 15, pairs >> 4], axis=-1).reshape(*pairs.shape[:-1], -1)


def paired(values: np.ndarray) -> np.ndarray:
    """The reverse of `nibbles`. An odd last value is paired with zero."""
    pairs = values[..., ::2].astype(np.uint8)
    pairs[..., : values.shape[-1] // 2] |= values[..., 1::2].astype(np.uint8) << 4
    return pairs
