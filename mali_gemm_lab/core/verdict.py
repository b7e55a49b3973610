"""When one config counts as faster than another. Measuring and analysis share this rule."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import median

import numpy as np
from numpy.typing import ArrayLike

FASTER, SLOWER, SAME, NOISY = "faster", "slower", "same", "noisy"
# Two builds of one kernel can differ by less than this, however often they are timed.
LEAST_DIFFERENCE = 1.02
# The chance that an interval from `paired_interval` misses the true speed-up.
DOUBT = 0.002
FEWEST_PAIRS = math.ceil(math.log2(2 / DOUBT))

Interval = tuple[float, float]


@cache
def _outliers_allowed(pairs: int) -> int:
    """How many pairs may fall outside each end of the interval, by the sign test."""
    allowed, ways = 0, 1
    while 2 * (ways := ways + math.comb(pairs, allowed + 1)) <= DOUBT * 2**pairs:
        allowed += 1
    return allowed


def paired_interval(base_us: Sequence[float], rival_us: Sequence[float]) -> Interval:
    """Bounds on the rival's speed-up, from at least FEWEST_PAIRS times that were taken in turns.

    It assumes nothing about the noise, except that it falls on both alike. It always holds the
    ratio of the two medians, which is the speed-up that the rows show.
    """
    ratios = sorted(base / rival for base, rival in zip(base_us, rival_us, strict=True))
    outliers, shown = _outliers_allowed(len(ratios)), median(base_us) / median(rival_us)
    return min(ratios[outliers], shown), max(ratios[-1 - outliers], shown)


def verdict(low: ArrayLike, speedup: ArrayLike, high: ArrayLike, close: ArrayLike) -> np.ndarray:
    """A tie is `same` only if the whole interval is within the factor `close`."""
    low, speedup, high, close = map(np.asarray, (low, speedup, high, close))
    cases = [
        (low > 1) & (speedup >= LEAST_DIFFERENCE),
        (high < 1) & (speedup <= 1 / LEAST_DIFFERENCE),
        (low >= 1 / close) & (high <= close),
    ]
    return np.select(cases, [FASTER, SLOWER, SAME], NOISY)
