"""Put wrong values into a right result, which a kernel that does all its work will overwrite."""

from functools import cache

import numpy as np

# A kernel may look at some cells to decide whether to skip others, so most must stay right.
_ONE_IN = 16
_PERIOD = 100_003  # a prime, so that the pattern does not line up with rows or tiles
# So few cells may be a single tile, where one random choice could miss.
_SMALL_RESULT_CELLS = 4096


@cache
def _chosen() -> np.ndarray:
    # The second cell is among them, so that even the smallest result has one.
    return np.union1d([1], np.flatnonzero(np.random.default_rng(0).random(_PERIOD) < 1 / _ONE_IN))


def _wrong(values: np.ndarray) -> np.ndarray:
    """Finite, not zero and of the usual size, so that no kernel can tell them from results."""
    if values.dtype.kind != "f":
        return np.where(values == 0x55, 0x2A, values ^ 0x55)
    values = np.where(np.isfinite(values), values, 0).astype(np.float32, copy=False)
    return -values - np.copysign(np.float32(0.75), values)


def spoiling_rounds(cells: int) -> int:
    return 2 if cells <= _SMALL_RESULT_CELLS else 1


def spoil(result: np.ndarray, round_number: int) -> None:
    """Round 0 changes a few cells of a contiguous result, and round 1 all the others."""
    cells = result.reshape(-1)
    for start in range(0, cells.size, _PERIOD):
        stretch = cells[start : start + _PERIOD]
        # The first and last cells are where a kernel would most likely look.
        first, end = np.searchsorted(_chosen(), (1 - start, cells.size - 1 - start))
        chosen = _chosen()[first:end] if cells.size > 2 else np.array([0])
        if round_number:
            chosen = np.delete(np.arange(stretch.size), chosen)
        stretch[chosen] = _wrong(stretch[chosen])
