"""The bytes that belong in and around a device buffer: an array's rows, and the guard zones."""

import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.plan import Buffer
from mali_gemm_lab.core.values import round_up

# A multiple of the page size, so that a guarded buffer is aligned as a plain one is.
_GUARD_BYTES = 16 * 1024
_MOST_GUARD_BYTES = 2**20
PIECE_BYTES = 2 * 2**20


class Piece(NamedTuple):
    """Bytes and their place. `start` counts from the buffer's first byte, and may be negative."""

    buffer: Buffer
    start: int
    data: np.ndarray

    @property
    def end(self) -> int:
        return self.start + self.data.size


def array_pieces(buffer: Buffer, array: np.ndarray) -> Iterator[Piece]:
    """An array as the buffer holds it. Pieces are small, so padding never copies the whole."""
    width, pitch = buffer.shape[-1], buffer.padded_shape[-1]
    if pitch == width:
        width = pitch = 1
    rows, row_bytes = array.reshape(-1, width), pitch * buffer.dtype.itemsize
    step = max(1, PIECE_BYTES // row_bytes)
    for first in range(0, len(rows), step):
        some = rows[first : first + step]
        if pitch != width:
            some, unpadded = np.zeros((len(some), pitch), buffer.dtype), some
            some[:, :width] = unpadded
        data = np.ascontiguousarray(some, buffer.dtype).reshape(-1).view(np.uint8)
        yield Piece(buffer, first * row_bytes, data)


def guard_bytes(buffer: Buffer) -> int:
    """A wrong row index is a common slip, so the zones of the user's own arrays hold two rows."""
    rows = 2 * buffer.padded_shape[-1] * buffer.dtype.itemsize
    wanted = min(rows, _MOST_GUARD_BYTES) if buffer.name in ("a", "b", "dst") else 1
    return round_up(wanted, _GUARD_BYTES)


@lru_cache(maxsize=64)
def _pattern(zone: str, dtype: np.dtype, size: int) -> np.ndarray:
    """Small ordinary numbers: `+=` would leave NaN as it is. No two zones are alike."""
    rng = np.random.default_rng(zlib.crc32(zone.encode()))
    if dtype.kind != "f":
        return rng.integers(1, 255, size, np.uint8)
    return rng.uniform(1 / 64, 1 / 32, size).astype(dtype).view(np.uint8)[:size].copy()


def guard_pieces(buffer: Buffer, before: int, after: int) -> list[Piece]:
    """The guard zones of a buffer that has this many bytes of them on each side."""
    zones = (("before", -before, before), ("after", buffer.nbytes, after))
    return [
        Piece(buffer, start, _pattern(f"{side} {buffer.name}", buffer.dtype, size))
        for side, start, size in zones
        if size
    ]
