"""When to stop sampling: a small rule, fed with samples."""

from collections.abc import Sequence
from dataclasses import dataclass

FEWEST_SAMPLES = 5
MOST_SAMPLES = 200
LOW_SPREAD = 0.03
SETTLED_CHANGE = 0.01
DEADLINE_US = 150_000


def quantile(ordered: Sequence[float], fraction: float) -> float:
    """As numpy.quantile, which takes longer on a few samples than a small kernel runs."""
    position = fraction * (len(ordered) - 1)
    below = int(position)
    above = min(below + 1, len(ordered) - 1)
    return ordered[below] + (ordered[above] - ordered[below]) * (position - below)


def spread(samples: Sequence[float]) -> tuple[float, float, float]:
    """The 20th percentile, the median and the 80th percentile."""
    ordered = sorted(samples)
    return quantile(ordered, 0.2), quantile(ordered, 0.5), quantile(ordered, 0.8)


@dataclass
class StoppingRule:
    fixed: int | None = None
    _last: tuple[float, float] | None = None

    def wanted(self, taken: int) -> int:
        """How many samples to take before the next verdict."""
        if self.fixed:
            return min(self.fixed - taken, MOST_SAMPLES)
        return min(max(FEWEST_SAMPLES, taken // 2), MOST_SAMPLES - taken)

    def verdict(self, samples: Sequence[float], spent_us: float) -> str:
        """The name of the rule that ends sampling, or nothing to go on."""
        if self.fixed:
            return "count" if len(samples) >= self.fixed else ""
        low, median, high = spread(samples)
        width = (high - low) / median
        last, self._last = self._last, (median, width)
        if width <= LOW_SPREAD:
            return "low spread"
        if last and max(abs(median / last[0] - 1), abs(width - last[1]) / 2) <= SETTLED_CHANGE:
            return "settled"
        if spent_us >= DEADLINE_US:
            return "deadline"
        return "count" if len(samples) >= MOST_SAMPLES else ""
