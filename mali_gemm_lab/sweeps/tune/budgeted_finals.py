"""The finals that end a search: what they will cost, and holding them in the time that is left."""

import time
from collections.abc import Iterator, Mapping

from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.verdict import FEWEST_PAIRS
from mali_gemm_lab.measuring.final_rule import FinalRule
from mali_gemm_lab.sweeps import costs
from mali_gemm_lab.sweeps.finals import is_noisy
from mali_gemm_lab.sweeps.session import Session

_TURN_OVERHEAD_S = 0.001
_CHECK_S_PER_CELL = 2e-9
# A finalist is checked in full before its first turn and after its last.
_LAUNCHES_AROUND_TURNS = 5
_MOST_PATIENCE_S = 10.0


def shortest_final_s(session: Session, problem: Problem, again: bool = False) -> float:
    """What the final that a problem is owed takes, if its first rounds decide it."""
    protocol, seconds = session.survey.protocol, 0.0
    rule, cells = FinalRule(protocol.samples, 0), problem.batch * problem.m * problem.n
    for config in session.next_final(problem, again):
        result = session.results[problem][config]
        call_us, prepare_s = result.time_us or 0, (result.prepare_us or 0) / 1e6
        launch_s = call_us / 1e6 + protocol.cold * costs.FLUSH_S
        turn_s = (1 + rule.samples(call_us, 0)) * launch_s + prepare_s
        seconds += FEWEST_PAIRS * (turn_s + _TURN_OVERHEAD_S + cells * _CHECK_S_PER_CELL)
        seconds += _LAUNCHES_AROUND_TURNS * launch_s + costs.checks_s(problem)
    return seconds


class BudgetedFinals:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._retried: set[Problem] = set()

    def hold(self, shares: Mapping[Problem, float], deadline: float) -> Iterator[Point]:
        """Those that are owed, and then once more those that noise left undecided."""
        session = self._session
        while owed := {p: share for p, share in shares.items() if session.next_final(p)}:
            yield from session.hold_finals(self._patience(owed, deadline))
        noisy = {
            problem: share
            for problem, share in shares.items()
            if problem not in self._retried
            and is_noisy(session.results[problem], session.choices[problem])
        }
        for problem, seconds in self._patience(noisy, deadline, again=True).items():
            if time.monotonic() + seconds < deadline:
                self._retried.add(problem)
                yield from session.hold_finals({problem: seconds}, again=True)

    def _patience(
        self, shares: Mapping[Problem, float], deadline: float, again: bool = False
    ) -> dict[Problem, float]:
        """Half of the spare time is shared out, since a final may lead to another."""
        least = {problem: shortest_final_s(self._session, problem, again) for problem in shares}
        spare_s = max(0, deadline - time.monotonic() - sum(least.values())) / 2
        return {
            problem: least[problem] + min(spare_s * share / sum(shares.values()), _MOST_PATIENCE_S)
            for problem, share in shares.items()
        }
