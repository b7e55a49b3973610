"""Measure the points of a survey: from the store where it has them, else on the device."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace

from mali_gemm_lab import families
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
from mali_gemm_lab.sweeps.recall import StoredResults
from mali_gemm_lab.sweeps.runner import Runner
from mali_gemm_lab.sweeps.survey import Survey

_MOST_FAILED_FINALS = 3


class Session(StoredResults):
    """Stored results, and a runner that adds to them. Each new result is stored at once."""

    def __init__(
        self,
        survey: Survey,
        runner: Runner,
        store: Store,
        stop: Stop,
        timeout_s: float | None = None,
        remeasure: bool = False,
    ) -> None:
        super().__init__(survey, store, timeout_s)
        self.stop, self._runner, self._remeasure = stop, runner, remeasure
        self._best_us: dict[Problem, float] = defaultdict(lambda: math.inf)

    def look_up(self, problem: Problem, configs: Iterable[Config]) -> Container[Config]:
        return self.results[problem] if self._remeasure else super().look_up(problem, configs)

    def keep(self, point: Point, result: Result) -> None:
        super().keep(point, result)
        problem = point[0]
        self._best_us[problem] = min(self._best_us[problem], result.time_us or math.inf)

    def _record(self, point: Point, result: Result) -> None:
        self.store.add(self.survey.row(point, result))
        self.keep(point, result)
        self.throttled.discard(point)

    def plan(self, point: Point) -> Plan:
        """Raises ConfigRefused."""
        return families.plan(point[1], Job.measuring(point[0]), self.survey.device)

    def _task(self, problem: Problem, plans: Iterable[Plan], rival_us: float | None = None) -> Task:
        protocol, limit_s = self.survey.protocol, self.limit_s(problem)
        return Task(
            Job.measuring(problem), tuple(plans), protocol, limit_s, rival_us, self._remeasure
        )

    def measure(self, points: Iterable[Point]) -> Iterator[Point]:
        """Measure the points that have no result or a throttled one, yielding each once stored."""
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

    def confirm(self, problems: Iterable[Problem]) -> Iterator[Point]:
        """Hold every final that these problems are owed, yielding the points replaced."""
        undecided = list(problems)
        failures: Counter[Problem] = Counter()
        while undecided:
            finals = {}
            for problem in undecided:
                if failures[problem] < _MOST_FAILED_FINALS and (configs := self.finalists(problem)):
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
            yield from self._find_flaky(failed)

    def _find_flaky(self, suspects: list[Point]) -> Iterator[Point]:
        """Time each suspect against itself, to find the kernel that fails only now and then."""
        trials = {self._task(point[0], [self.plan(point)] * 2): point for point in suspects}
        for task, [result, _] in self._runner.run(trials, self.stop):
            if result.status != "ok":
                self._record(trials[task], result)
                yield trials[task]
