"""Ask what to measure, and tell what came of it."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from mali_gemm_lab.core.problem import Q4, Problem
from mali_gemm_lab.sweeps.tune.candidate_space import CandidateSpace
from mali_gemm_lab.sweeps.tune.prices import Prices
from mali_gemm_lab.sweeps.tune.speed_model import SearchSettings, SpeedModel

_POOL = 1024
_NEIGHBOURS = 16
# With fewer results than this, a shape's predictions are not worth passing on.
_FEWEST_TO_TEACH = 6
_FEWEST_TO_PROBE = 16

Admits = Callable[[Problem, int], bool]


def batch_size(known: int) -> int:
    """Small while each result changes the picture, then large enough to pay for a fit."""
    return min(max(known // 6, 4), 48)


def shape_distance(one: Problem, other: Problem) -> float:
    """In doublings. A small dimension decides more than a large one, so those count for less."""

    def sizes(problem: Problem) -> list[float]:
        doublings = map(math.log2, (problem.m, problem.n, problem.k, problem.batch))
        return [(d + min(d, 6)) / 2 for d in doublings]

    kind = ("dtype", "rhs_constant", "adj_lhs", "adj_rhs")
    unlike = sum(getattr(one, name) != getattr(other, name) for name in kind)
    return math.dist(sizes(one), sizes(other)) + 2 * unlike


def _kind(problem: Problem) -> tuple[str, bool, bool]:
    """Problems of one kind run on the same families."""
    return problem.op, problem.quantized, problem.dtype == Q4


class Search:
    """A deterministic search of one space for any number of problems, which learn from each other.

    Candidates are the space's numbers. `admits` is asked about one only when it is about to be
    proposed. Without `prices`, all cost the same. The candidates that `later` marks are proposed
    for a problem only after `widen`.
    """

    def __init__(
        self,
        space: CandidateSpace,
        admits: Admits = lambda problem, number: True,
        prices: Prices | None = None,
        settings: SearchSettings | None = None,
        later: np.ndarray | None = None,
    ) -> None:
        self._later = np.zeros(len(space), dtype=bool) if later is None else later
        self._waiting: dict[Problem, np.ndarray] = {}
        self._suggested: dict[Problem, list[int]] = {}
        self._space, self._admits, self._prices = space, admits, prices
        self._settings = settings or SearchSettings()
        self._times: dict[Problem, dict[int, float]] = {}
        self._open: dict[Problem, np.ndarray] = {}
        self._winners: dict[Problem, int] = {}
        self._speeds: dict[Problem, np.ndarray] = {}
        self._typical = [space.central_first(family) for family in range(len(space.families))]
        self._typical.sort(key=len, reverse=True)

    def _untried(self, problem: Problem) -> np.ndarray:
        if problem not in self._open:
            suited = [family.suits(problem) for family in self._space.families]
            usable = np.array(suited, dtype=bool)[self._space.family_of]
            self._open[problem] = usable & ~self._later
            self._waiting[problem] = usable & self._later
            self._times[problem] = {}
        return self._open[problem]

    def exhausted(self, problem: Problem) -> bool:
        return not self._untried(problem).any()

    def widen(self, problem: Problem) -> None:
        self._untried(problem)[self._waiting[problem]] = True
        self._waiting[problem][:] = False

    def suggest(self, problem: Problem, numbers: Iterable[int]) -> None:
        """These are proposed before all others."""
        self._suggested[problem] = list(numbers)

    def pass_over(self, problem: Problem, number: int) -> None:
        """Never propose this one, nor another with the same plan: it is measured anyway."""
        self._untried(problem)
        self._take(problem, number)

    def hear(self, problem: Problem, winner: int) -> None:
        """An earlier search found this, for a problem that need not be in this one."""
        self._winners.setdefault(problem, winner)

    def tell(self, problem: Problem, number: int, time_us: float | None) -> None:
        """`time_us` is None for a candidate that failed."""
        self._untried(problem)[number] = self._waiting[problem][number] = False
        times = self._times[problem]
        times[number] = time_us or math.inf
        if time_us and time_us <= times.get(self._winners.get(problem, -1), math.inf):
            self._winners[problem] = number

    def ask(self, problem: Problem, count: int, seconds: float = math.inf) -> list[int]:
        """Up to `count` new candidates, the last being the one that takes their price past
        `seconds`. None means that the space is exhausted."""
        batch: list[int] = []
        prices = self._prices
        limit = prices.spent[problem] + seconds if prices else math.inf
        for number in self._proposals(problem, batch):
            batch.append(number)
            if prices:
                prices.order(problem, number)
            if len(batch) >= count or (prices and prices.spent[problem] >= limit):
                break
        return batch

    def _proposals(self, problem: Problem, batch: list[int]) -> Iterator[int]:
        untried = self._untried(problem)
        near = self._nearest(problem, self._winners)[: self._settings.winners]
        for number in [*self._suggested.get(problem, ()), *(self._winners[p] for p in near)]:
            if self._take(problem, number):
                yield number
        family_of = self._space.family_of
        tried = set(family_of[[*self._times[problem], *batch]])
        for members in self._typical:
            if family_of[members[0]] not in tried:
                for number in members[untried[members]].tolist():
                    if self._take(problem, number):
                        yield number
                        break
        while untried.any():
            yield from self._most_promising(problem, batch)

    def _take(self, problem: Problem, number: int) -> bool:
        untried = self._open[problem]
        was_untried, untried[number] = untried[number], False
        return bool(was_untried) and self._admits(problem, number)

    def _nearest(self, problem: Problem, others: Iterable[Problem]) -> list[Problem]:
        kin = (p for p in others if _kind(p) == _kind(problem))
        return sorted((p for p in kin if p != problem), key=lambda p: shape_distance(problem, p))

    def _fit(self, problem: Problem) -> SpeedModel:
        near = self._nearest(problem, self._speeds)[:_NEIGHBOURS]
        speeds = np.array([self._speeds[p] for p in near], np.float32).reshape(-1, len(self._space))
        distances = np.array([shape_distance(problem, p) for p in near])
        weights = np.exp(-2 * distances / self._settings.shape_reach)
        weights *= [len(self._times[p]) ** 0.5 for p in near]
        weights = (weights / weights.sum()).astype(np.float32)
        model = SpeedModel(self._space, self._times[problem], speeds, weights, self._settings)
        if len(self._times[problem]) >= _FEWEST_TO_TEACH:
            self._speeds[problem] = model.mean
        return model

    def _worth(self, problem: Problem, gains: np.ndarray, pool: np.ndarray) -> np.ndarray:
        price = self._prices.of(problem, pool) ** self._settings.thrift if self._prices else 1
        return np.where(self._open[problem][pool], gains / price, -1)

    def _most_promising(self, problem: Problem, batch: list[int]) -> Iterator[int]:
        model, times, untried = self._fit(problem), self._times[problem], self._open[problem]
        beside_best = np.zeros_like(untried)
        if len(times) >= _FEWEST_TO_PROBE:
            beside_best = untried & self._space.one_change_from(min(times, key=times.__getitem__))
        worth = self._worth(problem, model.promise(), np.arange(len(untried)))
        worth[beside_best], worth[batch] = np.finfo(np.float32).max, np.inf
        pool = np.argsort(-worth, kind="stable")[: _POOL + len(batch)]
        model.narrow(pool)
        for place in range(len(batch)):
            model.expect(place)
        while untried[pool].any():
            # One flag can halve a time, which a smooth model would never suspect.
            probes = (beside_best & untried)[pool]
            probing = probes.any() and (len(times) + len(batch)) % self._settings.probe_every == 0
            worth = self._worth(
                problem, model.doubt() * probes if probing else model.promise(), pool
            )
            for place in np.argsort(-worth, kind="stable").tolist():
                if self._take(problem, int(pool[place])):
                    yield int(pool[place])
                    model.expect(place)
                    break
