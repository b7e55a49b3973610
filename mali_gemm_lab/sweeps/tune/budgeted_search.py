"""Spend a time budget on one kind of device: first rivals, rounds of search, then finals."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from mali_gemm_lab.core.config import LOCAL_SIZES, Config
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.formats.cltuner.tuner_file import is_tunable
from mali_gemm_lab.heuristics.mlgo.obstacles import as_acl_launches
from mali_gemm_lab.sweeps import costs
from mali_gemm_lab.sweeps.finals import FINALISTS
from mali_gemm_lab.sweeps.local.builders import builder_count
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.tune.aim import Aim
from mali_gemm_lab.sweeps.tune.budgeted_finals import BudgetedFinals, shortest_final_s
from mali_gemm_lab.sweeps.tune.candidate_space import with_local_size
from mali_gemm_lab.sweeps.tune.candidates import Candidates, Searched
from mali_gemm_lab.sweeps.tune.prices import Prices
from mali_gemm_lab.sweeps.tune.search import Search, batch_size

_FIRST_RIVALS = 2
_FIRST_TRIES = 4
# Block sizes and layouts matter more than local sizes, so a problem tries this many first.
_BUILDS_BEFORE_LOCAL_SIZES = 16
_ROUNDS = 30
# Long enough to keep the builders busy, short enough to learn from each result soon.
_SHORTEST_ROUND_S, _LONGEST_ROUND_S = 3.0, 20.0
_FINALS_EXPECTED = 1.5
_LARGEST_FINALS_SHARE = 0.35
_LARGEST_TUNER_SHARE = 0.3
# With less of the budget left after the finals, it does not pay to search again.
_WORTH_RESUMING = 0.08
_BLAS_SPIN_S = 0.05


class BudgetedSearch:
    def __init__(
        self,
        session: Session,
        searched: Sequence[Searched],
        named: bool,
        aim: Aim,
        show: Callable[[Point], None],
    ) -> None:
        self._session, self._aim, self._show = session, aim, show
        survey, device = session.survey, session.survey.device
        self._problems = sorted(survey.counts, key=lambda p: -p.flops * survey.counts[p])
        candidates = Candidates(session, searched, named)
        self._space = space = candidates.space
        self._openers = candidates.openers
        point_s = {p: costs.point_s(p, device, survey.protocol) for p in self._problems}
        self._builders = builder_count(device)
        build_s = costs.BUILD_S / self._builders**0.5
        self._prices = Prices(space, point_s, build_s, build_s / 4 * (device.kind == "cpu"))
        self._search = Search(space, candidates.admits, self._prices, later=space.resized())
        self._best_us = dict.fromkeys(self._problems, math.inf)
        for problem, config in candidates.winners.items():
            plain = with_local_size(config, None)  # other local sizes wait for a later round
            self._search.hear(problem, space.number(plain if space.has(plain) else config))
        for problem, results in session.results.items():
            self._search.suggest(problem, map(space.number, candidates.openers[problem]))
            for config in results:
                self._learn((problem, config))
                self._prices.ready(space.number(config))

    def search(self, deadline: float, kept_s: Callable[[], float] = float) -> None:
        """Measure until `kept_s` before the deadline."""
        budget_s = deadline - time.monotonic()

        def until() -> float:
            return deadline - kept_s() - min(self._tuner_s(), _LARGEST_TUNER_SHARE * budget_s)

        self._open()
        self._measure_throttled(until())
        self._refine(until)
        if self._session.survey.acl.target:
            self._measure(self._leaders_as_acl_launches_them(), deadline - kept_s() / 2)
        self._measure(self._local_sizes_to_time(), deadline - kept_s())

    def search_and_confirm(self, deadline: float) -> None:
        """Finals often take less than was kept for them, and the search then goes on."""
        finals, budget_s = BudgetedFinals(self._session), deadline - time.monotonic()
        while True:
            most_s = _LARGEST_FINALS_SHARE * (deadline - time.monotonic())
            self.search(deadline, lambda most_s=most_s: min(self._finals_s(), most_s))  # type: ignore[misc]
            for point in finals.hold(self._shares(), deadline):
                self._learn(point)
                self._show(point)
            left_s = deadline - time.monotonic()
            if left_s < max(_WORTH_RESUMING * budget_s, 2 * costs.BUILD_S) or self._exhausted():
                return

    def _finals_s(self) -> float:
        least_s = sum(shortest_final_s(self._session, problem) for problem in self._problems)
        # A round's builds cannot be cut short, so there is room for one to run over.
        return _FINALS_EXPECTED * least_s + costs.BUILD_S

    def _leaders_in_a_file(self, problem: Problem) -> list[Config]:
        """The fastest configs that an MLGO file can name, as ACL would then launch them."""
        session, leaders = self._session, []
        times = {
            c: r.time_us for c, r in session.results[problem].items() if r.time_us and c.in_mlgo
        }
        for config in sorted(times, key=times.__getitem__):
            launched = as_acl_launches(config, problem, session.survey.acl)
            if launched not in leaders and session.in_a_file(problem, launched):
                leaders.append(launched)
            if len(leaders) == FINALISTS:
                break
        return leaders

    def _leaders_as_acl_launches_them(self) -> Iterator[Point]:
        for problem in self._shares():
            yield from ((problem, config) for config in self._leaders_in_a_file(problem))

    def _local_sizes_to_time(self) -> Iterator[Point]:
        """For a tuner file: the config that ACL will run, at the local sizes that it lacks."""
        for problem in self._shares() if self._aim.tuner else ():
            results, runs = self._session.results[problem], [self._session.choices[problem]]
            runs += self._leaders_in_a_file(problem) if self._aim.mlgo else []
            times = {c: us for c in runs if c in results and (us := results[c].time_us)}
            if times and is_tunable(config := min(times, key=times.__getitem__)):
                resized = (with_local_size(config, lws) for lws in LOCAL_SIZES)
                yield from ((problem, other) for other in resized if other not in results)

    def _tuner_s(self) -> float:
        points = list(self._local_sizes_to_time())
        timing_s = sum(self._prices.point_s(problem) for problem, _ in points)
        return timing_s + len({config for _, config in points}) * self._prices.resize_s

    def _learn(self, point: Point) -> int | None:
        """Returns the config's number, unless it lies outside the space."""
        problem, config = point
        time_us = self._session.results[problem][config].time_us
        self._best_us[problem] = min(self._best_us[problem], time_us or math.inf)
        if not self._space.has(config):
            return None
        self._search.tell(problem, number := self._space.number(config), time_us)
        return number

    def _measure(self, points: Iterable[Point], until: float = math.inf) -> None:
        """Ends between points, since stopping one would cost the finals their worker."""
        if (previous := time.monotonic()) >= until:
            return
        for point in self._session.measure(points):
            if (number := self._learn(point)) is not None:
                self._prices.paid(point[0], number, time.monotonic() - previous)
            self._show(point)
            if (previous := time.monotonic()) >= until:
                break

    def _ask(self, problem: Problem, count: int, seconds: float = math.inf) -> list[Point]:
        self._session.stop.check()
        numbers = self._search.ask(problem, count, seconds)
        if not numbers and self._aim.wants_local_sizes:
            self._search.widen(problem)
            numbers = self._search.ask(problem, count, seconds)
        return [(problem, self._space.config(number)) for number in numbers]

    def _open(self) -> None:
        """Each shape's rivals follow ACL's choice at once, as the budget may not reach them all."""
        session, points = self._session, []
        for problem in self._problems:
            choice, results = session.choices[problem], session.results[problem]
            if choice is not None and choice not in results:
                self._prices.order(problem, number := self._space.number(choice))
                self._search.pass_over(problem, number)
                points.append((problem, choice))
            tried = {with_local_size(config, None) for config in results if config != choice}
            # After a search of ACL's families alone, the likeliest winner is still to come.
            likeliest = [c for c in self._openers[problem][:1] if not c.in_acl and c not in results]
            if (lacking := max(_FIRST_RIVALS - len(tried), len(likeliest))) > 0:
                points += self._ask(problem, lacking)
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

    def _measure_throttled(self, until: float) -> None:
        """Those nearest their problem's best go first, as the budget may not last for all."""

        def lag(point: Point) -> float:
            time_us = self._session.results[point[0]][point[1]].time_us
            return time_us / self._best_us[point[0]] if time_us else math.inf

        self._measure(sorted(self._session.throttled, key=lag), until)

    def _exhausted(self) -> bool:
        for problem in self._problems if self._aim.wants_local_sizes else ():
            tried = len(self._session.results[problem])
            if tried >= _BUILDS_BEFORE_LOCAL_SIZES or self._search.exhausted(problem):
                self._search.widen(problem)
        return all(map(self._search.exhausted, self._problems))

    def _refine(self, until: Callable[[], float]) -> None:
        budget_s = until() - time.monotonic()
        round_s = min(max(budget_s / _ROUNDS, _SHORTEST_ROUND_S), _LONGEST_ROUND_S)
        while (left_s := (end := until()) - time.monotonic()) > 0 and not self._exhausted():
            points = self._round(min(round_s, left_s / 2))
            if points and self._session.survey.device.kind == "cpu":
                time.sleep(_BLAS_SPIN_S)  # the model's threads would spoil the first timing
            self._measure(points, end)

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
