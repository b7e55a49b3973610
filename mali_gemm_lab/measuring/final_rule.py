"""The order of turns in a final, and when it has had enough rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from mali_gemm_lab.core.verdict import FEWEST_PAIRS, NOISY, paired_interval, verdict

# Each look at the times is a chance of a false verdict, so they are few.
LOOKS = tuple(FEWEST_PAIRS * 2**doublings for doublings in range(6))
TURN_US = 3_000
SAMPLES_PER_TURN = 3
# A tie ends the final only once it is this close, so that a difference of 10% is not missed.
_CLOSE_ENOUGH = 1.05


@dataclass(frozen=True)
class FinalRule:
    fixed: int | None  # the exact number of samples for each plan, if one was asked for
    patience_s: float  # how long an undecided final may go on

    @staticmethod
    def order(plans: int, round_number: int) -> list[int]:
        """Every plan has every place equally often, and follows other plans in turn."""
        places = [(place + round_number // 2) % plans for place in range(plans)]
        return places[::-1] if round_number % 2 else places

    def samples(self, call_us: float, round_number: int) -> int:
        if self.fixed:
            return (self.fixed + round_number) // min(self.fixed, FEWEST_PAIRS)
        return SAMPLES_PER_TURN if SAMPLES_PER_TURN * call_us <= TURN_US else 1

    def may_end(self, rounds: int) -> bool:
        """Until then, nobody needs to look at the times."""
        return rounds >= min(self.fixed or FEWEST_PAIRS, FEWEST_PAIRS)

    def is_over(self, turns_us: Sequence[Sequence[float]], spent_s: float) -> bool:
        """It takes each plan's time in every round so far. The first plan is the yardstick."""
        yardstick, *rivals = turns_us
        rounds = len(yardstick)
        if self.fixed:
            return self.may_end(rounds)
        if rounds >= LOOKS[-1] or (rounds >= FEWEST_PAIRS and spent_s >= self.patience_s):
            return True
        return rounds in LOOKS and all(_is_decided(yardstick, rival) for rival in rivals)


def _is_decided(base_us: Sequence[float], rival_us: Sequence[float]) -> bool:
    low, high = paired_interval(base_us, rival_us)
    return bool(verdict(low, median(base_us) / median(rival_us), high, _CLOSE_ENOUGH) != NOISY)
