"""Measure the points of a survey: from the store where it has them, else on the device."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.costs import default_limit_s
from mali_gemm_lab.sweeps.finals import finalists
from mali_gemm_lab.sweeps.runner import Runner
from mali_gemm_lab.sweeps.stored_failures import deserves_another_try
from mali_gemm_lab.sweeps.survey import Survey

_MOST_FAILED_FINALS = 3


@dataclass(frozen=True)
class WorkLeft:
    """What a sweep would still do. It is false if that is nothing."""

    missing: list[Point]
    throttled: list[Point]
    finals: list[Problem]  # owed among the stored rows; new times may call for more

    def __bool__(self) -> bool:
        return bool(self.missing or self.throttled or self.finals)


class Session:
    """`results[problem][config]` has every point recalled or measured; each is stored at once."""

    def __init__(
        self,
        survey: Survey,
        runner: Runner,
        store: Store,
        stop: Stop,
        timeout_s: float | None = None,
        remeasure: bool = False,
    ) -> None:
        self.survey, self.store, self.stop = survey, store, stop
        self._runner, self._timeout_s, self._remeasure = runner, timeout_s, remeasure
        self.results: dict[Problem, dict[Config, Result]] = {item: {} for item in survey.counts}
        # Only recalled rows enter, so a device that stays hot gets one more try in each run.
        self.throttled: set[Point] = set()
        self._best_us: dict[Problem, float] = defaultdict(lambda: math.inf)

    def _limit_s(self, problem: Problem) -> float:
        return self._timeout_s or default_limit_s(problem, self.survey.protocol)

    def _keep(self, point: Point, result: Result) -> None:
        problem, config = point
        self.results[problem][config] = result
        self._best_us[problem] = min(self._best_us[problem], result.time_us or math.inf)

    def _record(self, point: Point, result: Result) -> None:
        self.store.add(self.survey.row(point, result))
        self._keep(point, result)
        self.throttled.discard(point)

    def recall(self, problem: Problem, configs: Iterable[Config]) -> None:
        """Take from the store what it has of these configs and of ACL's choice.

        A throttled row is taken too, and stands until `measure` has replaced it.
        """
        if self._remeasure:
            return
        survey, rows = self.survey, []
        device, choice = survey.device, survey.choices[problem]
        stored = self.store.recall(device.name, device.driver, str(survey.protocol), problem)
        texts = {text for _, text in stored}
        for config in (*configs, *([choice] if choice else [])) if stored else ():
            # A hash needs a plan, which takes time.
            if config in self.results[problem] or str(config) not in texts:
                continue
            result = stored.get((survey.kernel_hash((problem, config)), str(config)))
            if result and not deserves_another_try(result, self._limit_s(problem)):
                self._keep((problem, config), result)
                if result.throttled:
                    self.throttled.add((problem, config))
                rows.append(survey.row((problem, config), result))
        # They now carry this survey's names, counts and target.
        self.store.add_many(rows, keep_newer=True)

    def work_left(self, configs: Sequence[Config]) -> WorkLeft:
        """Recall a sweep of these configs, and say what remains of it. This needs no runner."""
        for problem in self.results:
            self.recall(problem, configs)
        points = list(self.survey.points(configs))
        finals = filter(self._finalists, self.results) if self.sweep_holds_finals else ()
        return WorkLeft(
            [
                (problem, config)
                for problem, config in points
                if config not in self.results[problem]
            ],
            [point for point in points if point in self.throttled],
            list(finals),
        )

    @property
    def sweep_holds_finals(self) -> bool:
        """Not with `samples`, which is the exact number of launches."""
        return self.survey.protocol.samples is None

    def plan(self, point: Point) -> Plan:
        """Raises ConfigRefused."""
        return families.plan(point[1], Job.measuring(point[0]), self.survey.device)

    def _task(self, problem: Problem, plans: Iterable[Plan], rival_us: float | None = None) -> Task:
        protocol, limit_s = self.survey.protocol, self._limit_s(problem)
        return Task(
            Job.measuring(problem), tuple(plans), protocol, limit_s, rival_us, self._remeasure
        )

    def measure(self, points: Iterable[Point]) -> Iterator[Point]:
        """Measure the points that have no result or a recalled throttled one, yielding each
        once it is stored."""
        waiting: dict[Task, Point] = {}
        refused: list[Point] = []

        def tasks() -> Iterator[Task]:
            for point in points:
                problem, config = point
                if config in self.results[problem] and point not in self.throttled:
                    continue
                self.stop.check()
                try:
                    plan = self.survey.plan_to_measure(point)
                except ConfigRefused as refusal:
                    self._record(point, Result("refused", "; ".join(refusal.reasons)))
                    refused.append(point)
                    continue
                # ACL's choice is the yardstick, so it is sampled in full however slow it is.
                is_choice = config == self.survey.choices[problem]
                task = self._task(problem, [plan], None if is_choice else self._best_us[problem])
                waiting[task] = point
                yield task

        for task, [result] in self._runner.run(tasks(), self.stop):
            point = waiting.pop(task)
            self._record(point, result)
            yield from [*refused, point]
            refused.clear()
        yield from refused

    def _finalists(self, problem: Problem) -> list[Config]:
        return finalists(self.results[problem], self.survey.choices[problem])

    def confirm(self, problems: Iterable[Problem]) -> Iterator[Point]:
        """Hold every final that these problems are owed, yielding the points replaced."""
        undecided = list(problems)
        failures: Counter[Problem] = Counter()
        while undecided:
            finals = {}
            for problem in undecided:
                if failures[problem] < _MOST_FAILED_FINALS and (
                    configs := self._finalists(problem)
                ):
                    plans = [self.survey.plan_to_measure((problem, config)) for config in configs]
                    finals[self._task(problem, plans)] = (problem, configs)
            undecided, failed = [], []
            for task, results in self._runner.run(finals, self.stop):
                problem, configs = finals[task]
                undecided.append(problem)
                if results[0].status != "ok":
                    failures[problem] += 1
                    failed += [(problem, config) for config in configs]
                    continue
                for config, result in zip(configs, results, strict=True):
                    build_s = self.results[problem][config].build_s
                    self._record((problem, config), replace(result, build_s=build_s))
                    yield problem, config
            yield from self._convict(failed)

    def _convict(self, suspects: list[Point]) -> Iterator[Point]:
        """A kernel that fails only now and then must not win. Each holds a final against itself."""
        trials = {self._task(point[0], [self.plan(point)] * 2): point for point in suspects}
        for task, [result, _] in self._runner.run(trials, self.stop):
            if result.status != "ok":
                self._record(trials[task], result)
                yield trials[task]

    def rows(self, points: Iterable[Point] | None = None) -> Iterator[dict[str, object]]:
        """The rows of those points that have a result; by default, of all."""
        if points is None:
            points = [
                (p, config) for p, results in self.results.items() for config in list(results)
            ]
        for point in points:
            if result := self.results[point[0]].get(point[1]):
                yield self.survey.row(point, result)


def frame_of(rows: Iterable[dict[str, object]]) -> pd.DataFrame:
    """Built column by column: a dict for each row of a large sweep would take far more memory."""
    columns: dict[str, list[object]] = defaultdict(list)
    for row in rows:
        for name, cell in row.items():
            columns[name].append(cell)
    return results_frame(pd.DataFrame(columns) if columns else [])
