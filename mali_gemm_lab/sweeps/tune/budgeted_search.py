"""Spend a time budget on one kind of device: first answers, rounds of search, then finals."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.measuring.bench import FINAL_ROUNDS, FINAL_TURN_US
from mali_gemm_lab.sweeps import costs
from mali_gemm_lab.sweeps.finals import FINALISTS
from mali_gemm_lab.sweeps.local.builders import builder_count
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.tune.candidate_space import with_local_size
from mali_gemm_lab.sweeps.tune.candidates import Candidates, Searched
from mali_gemm_lab.sweeps.tune.prices import Prices
from mali_gemm_lab.sweeps.tune.search import Search, batch_size

_FIRST_TRIES = 4
_ROUNDS = 30
# Long enough to keep the builders busy, short enough to learn from each result soon.
_SHORTEST_ROUND_S, _LONGEST_ROUND_S = 3.0, 20.0
_FINALS_EXPECTED = 1.5
_LARGEST_FINALS_SHARE = 0.35
_TURN_OVERHEAD_S = 0.004
_BLAS_SPIN_S = 0.05


class BudgetedSearch:
    def __init__(
        self,
        session: Session,
        searched: Sequence[Searched],
        named: bool,
        show: Callable[[Point], None],
    ) -> None:
        self._session, self._show, self._start = session, show, time.monotonic()
        survey, device = session.survey, session.survey.device
        self._problems = sorted(survey.counts, key=lambda p: -p.flops * survey.counts[p])
        self._candidates = Candidates(session, searched, named)
        self._space = space = self._candidates.space
        self._point_s = {p: costs.point_s(p, device, survey.protocol) for p in self._problems}
        self._builders = builder_count(device)
        build_s = costs.BUILD_S / self._builders**0.5
        self._prices = Prices(space, self._point_s, build_s, build_s / 4 * (device.kind == "cpu"))
        self._search = Search(space, self._candidates.admits, self._prices)
        self._best_us = dict.fromkeys(self._problems, math.inf)
        for problem, config in self._candidates.winners.items():
            self._search.hear(problem, space.number(config))
        for problem, results in session.results.items():
            for config in results:
                self._prices.ready(self._learn((problem, config)))

    def run(self, deadline: float) -> None:
        self._answer_all()
        self._measure_throttled(deadline)
        self._refine(deadline)
        if self._session.survey.acl.target:
            self._measure(self._leaders_as_acl_launches_them())
        for point in self._session.confirm(self._shares()):
            self._show(point)

    def _leaders_as_acl_launches_them(self) -> Iterator[Point]:
        """An MLGO file cannot name a local size, so learning needs these at the default one."""
        for problem in self._shares():
            results = self._session.results[problem]
            times = {c: r.time_us for c, r in results.items() if r.time_us and c.in_acl}
            ranked = (with_local_size(c, None) for c in sorted(times, key=times.__getitem__))
            for config in list(dict.fromkeys(ranked))[:FINALISTS]:
                if self._space.has(config):
                    yield problem, config

    def _learn(self, point: Point) -> int:
        problem, config = point
        number, time_us = self._space.number(config), self._session.results[problem][config].time_us
        self._search.tell(problem, number, time_us)
        self._best_us[problem] = min(self._best_us[problem], time_us or math.inf)
        return number

    def _measure(self, points: Iterable[Point], until: float = math.inf) -> None:
        """Ends between points, since stopping one would cost the finals their worker."""
        previous = time.monotonic()
        for point in self._session.measure(points):
            self._prices.paid(point[0], self._learn(point), time.monotonic() - previous)
            self._show(point)
            if (previous := time.monotonic()) >= until:
                break

    def _ask(self, problem: Problem, count: int, seconds: float = math.inf) -> list[Point]:
        self._session.stop.check()
        return [(problem, self._space.config(n)) for n in self._search.ask(problem, count, seconds)]

    def _answer_all(self) -> None:
        session, points = self._session, []
        for problem in self._problems:
            choice = session.survey.choices[problem]
            if choice is not None and choice not in session.results[problem]:
                self._prices.order(problem, self._space.number(choice))
                points.append((problem, choice))
        self._measure(points)
        for _ in range(_FIRST_TRIES):
            unanswered = [p for p in self._problems if self._best_us[p] == math.inf]
            self._measure([point for problem in unanswered for point in self._ask(problem, 1)])
        # Where everything is refused, one row says why.
        self._measure((p, self._example(p)) for p in self._problems if not session.results[p])

    def _example(self, problem: Problem) -> Config:
        builds = self._space.build_of.tolist()
        suited = (n for n, build in enumerate(builds) if self._space.builds[build].suits(problem))
        return self._space.config(next(suited))

    def _shares(self) -> dict[Problem, float]:
        """Of the model's time, largest first. A problem with no time counts as the least."""
        counts = self._session.survey.counts
        known = {p: us * counts[p] for p, us in self._best_us.items() if us < math.inf}
        least = min(known.values(), default=1.0)
        times = {problem: known.get(problem, least) for problem in self._problems}
        total = sum(times.values())
        return {p: times[p] / total for p in sorted(times, key=times.__getitem__, reverse=True)}

    def _finals_s(self) -> float:
        """Each turn of a final packs, runs and checks, then samples."""
        session, seconds = self._session, 0.0
        fixed = session.survey.protocol.samples
        for problem, best_us in self._best_us.items():
            choice = session.survey.choices[problem]
            results = session.results[problem]
            choice_us = results[choice].time_us if choice in results else None
            for us in [best_us] * FINALISTS * (best_us < math.inf) + [choice_us or 0]:
                launches = fixed / FINAL_ROUNDS if fixed else min(5, 1 + FINAL_TURN_US // (us + 1))
                launch_s = us / 1e6 + session.survey.protocol.cold * costs.FLUSH_S
                checking_s = problem.batch * problem.m * problem.n * 1e-8
                turn_s = _TURN_OVERHEAD_S + checking_s + (2 + launches) * launch_s
                seconds += FINAL_ROUNDS * turn_s
        return seconds * _FINALS_EXPECTED

    def _search_end(self, deadline: float) -> float:
        """When measuring must give way to the finals."""
        # A round's builds cannot be cut short, so leave room for one to run over.
        slack_s = 2 * costs.BUILD_S
        budget_s = deadline - self._start
        return deadline - min(self._finals_s() + slack_s, _LARGEST_FINALS_SHARE * budget_s)

    def _measure_throttled(self, deadline: float) -> None:
        """Those nearest their problem's best go first, as the budget may not last for all."""

        def lag(point: Point) -> float:
            time_us = self._session.results[point[0]][point[1]].time_us
            return time_us / self._best_us[point[0]] if time_us else math.inf

        self._measure(sorted(self._session.throttled, key=lag), self._search_end(deadline))

    def _refine(self, deadline: float) -> None:
        budget_s = deadline - self._start
        round_s = min(max(budget_s / _ROUNDS, _SHORTEST_ROUND_S), _LONGEST_ROUND_S)
        while True:
            until = self._search_end(deadline)
            left_s = until - time.monotonic()
            if left_s <= 0 or all(map(self._search.exhausted, self._problems)):
                return
            points = self._round(min(round_s, left_s / 2))
            if points and self._session.survey.device.kind == "cpu":
                time.sleep(_BLAS_SPIN_S)  # the model's threads would spoil the first timing
            self._measure(points, until)

    def _round(self, seconds: float) -> list[Point]:
        """A batch for each problem that is behind its share of the time, the furthest first."""
        spent = self._prices.spent
        shares = {p: s for p, s in self._shares().items() if not self._search.exhausted(p)}
        level = (seconds + sum(spent[p] for p in shares)) / sum(shares.values())
        owed = {problem: share * level - spent[problem] for problem, share in shares.items()}
        points, end = [], sum(spent.values()) + seconds
        for problem in sorted(owed, key=owed.__getitem__, reverse=True):
            left_s = min(owed[problem], end - sum(spent.values()))
            if left_s <= 0:
                break
            # A GPU's builders would idle on a batch smaller than their number.
            count = max(batch_size(len(self._session.results[problem])), self._builders)
            points += self._ask(problem, count, left_s)
        return points
