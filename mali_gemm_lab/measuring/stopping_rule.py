"""When to stop sampling: a small rule, fed with samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

FEWEST_SAMPLES = 3
FIRST_SAMPLES = 5
MOST_SAMPLES = 200
LOW_SPREAD = 0.03
SETTLED_CHANGE = 0.01
DEADLINE_US = 100_000
FAR_BEHIND = 3.0
FAR_BEHIND_US = 10_000  # what is spent on a candidate that cannot win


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
    call_us: float = 0.0  # what the checked call took
    rival_us: float | None = None
    budget_us: float = math.inf  # sampling never plans to go past this
    _last: tuple[float, float] | None = None

    def _far_behind(self, time_us: float) -> bool:
        return self.rival_us is not None and time_us > FAR_BEHIND * self.rival_us

    def wanted(self, taken: int) -> int:
        """How many samples to take before the next verdict."""
        if self.fixed:
            return min(self.fixed - taken, MOST_SAMPLES)
        affordable = int(min(DEADLINE_US, self.budget_us) / max(self.call_us, 1))
        if taken:
            return max(1, min(max(FIRST_SAMPLES, taken // 2), MOST_SAMPLES - taken, affordable))
        if self._far_behind(self.call_us):
            return max(1, min(FEWEST_SAMPLES, int(FAR_BEHIND_US / self.call_us)))
        if FEWEST_SAMPLES * self.call_us > self.budget_us:
            return 1
        return max(FEWEST_SAMPLES, min(FIRST_SAMPLES, affordable))

    def verdict(self, samples: Sequence[float], spent_us: float) -> str:
        """The name of the rule that ends sampling, or nothing to go on."""
        if self.fixed:
            return "count" if len(samples) >= self.fixed else ""
        if self._far_behind(min(samples)):
            return "far behind"
        low, median, high = spread(samples)
        width = (high - low) / median
        last, self._last = self._last, (median, width)
        if len(samples) >= FIRST_SAMPLES:
            if width <= LOW_SPREAD:
                return "low spread"
            if last and max(abs(median / last[0] - 1), abs(width - last[1]) / 2) <= SETTLED_CHANGE:
                return "settled"
        if spent_us >= min(DEADLINE_US, self.budget_us - median):
            return "deadline"
        return "count" if len(samples) >= MOST_SAMPLES else ""
