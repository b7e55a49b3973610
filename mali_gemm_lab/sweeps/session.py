"""Measure the points of a survey: from the store where it has them, else on the device."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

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
# How long a final may go on while some rival is neither clearly faster than ACL's choice, nor
# slower, nor the same.
PATIENCE_S = 2.0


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
        self._failed_finals: Counter[Problem] = Counter()

    def look_up(self, problem: Problem, configs: Iterable[Config]) -> Container[Config]:
        return self.results[problem] if self._remeasure else super().look_up(problem, configs)

    def keep(self, point: Point, result: Result) -> None:
        super().keep(point, result)
        problem = point[0]
        self._best_us[problem] = min(self._best_us[problem], result.time_us or math.inf)

    def _record(self, results: Mapping[Point, Result]) -> None:
        """All or none are stored: a final's rows compare only with each other."""
        self.store.add_many(self.survey.row(*item) for item in results.items())
        for point, result in results.items():
            self.keep(point, result)
            self.throttled.discard(point)

    def plan(self, point: Point) -> Plan:
        """Raises ConfigRefused."""
        return families.plan(point[1], Job.measuring(point[0]), self.survey.device)

    def _task(self, problem: Problem, plans: Iterable[Plan], **timing: Any) -> Task:
        job, protocol, limit_s = Job.measuring(problem), self.survey.protocol, self.limit_s(problem)
        return Task(job, tuple(plans), protocol, limit_s, remeasure=self._remeasure, **timing)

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
                    self._record({point: Result("refused", "; ".join(refusal.reasons))})
                    refused.append(point)
                    continue
                # ACL's choice is the yardstick, so it is sampled in full however slow it is.
                is_choice = config == self.survey.choices[problem]
                rival_us = None if is_choice else self._best_us[problem]
                task = self._task(problem, [plan], rival_us=rival_us)
                waiting[task] = point
                yield task

        for task, [result] in self._runner.run(tasks(), self.stop):
            point = waiting.pop(task)
            self._record({point: result})
            yield from [*refused, point]
            refused.clear()
        yield from refused

    def confirm(self, problems: Iterable[Problem]) -> Iterator[Point]:
        """Hold every final that these problems are owed, yielding the points replaced."""
        undecided = list(problems)
        while undecided := [problem for problem in undecided if self.next_final(problem)]:
            yield from self.hold_finals(dict.fromkeys(undecided, PATIENCE_S))

    def next_final(self, problem: Problem, again: bool = False) -> list[Config]:
        failing = self._failed_finals[problem] >= _MOST_FAILED_FINALS
        return [] if failing else self.finalists(problem, again)

    def hold_finals(
        self, patience_s: Mapping[Problem, float], again: bool = False
    ) -> Iterator[Point]:
        """Hold one final for each of these problems that is owed one or, with `again`, for all."""
        finals = {}
        for problem, seconds in patience_s.items():
            if configs := self.next_final(problem, again):
                plans = [self.survey.plan_to_measure((problem, config)) for config in configs]
                # Without ACL's choice, no gain rests on the verdict.
                seconds *= configs[0] == self.choices[problem]
                finals[self._task(problem, plans, patience_s=seconds)] = (problem, configs)
        failed = []
        for task, results in self._runner.run(finals, self.stop):
            problem, configs = finals[task]
            points = [(problem, config) for config in configs]
            if results[0].status != "ok":
                self._failed_finals[problem] += 1
                failed += points
                continue
            self._record({
                point: self._as_finalist(point, result, configs)
                for point, result in zip(points, results, strict=True)
            })  # fmt: skip
            yield from points
        yield from self._find_flaky(failed)

    def _as_finalist(self, point: Point, result: Result, configs: Sequence[Config]) -> Result:
        speedups = {str(configs[int(place)]): ends for place, ends in result.speedups.items()}
        return replace(result, build_s=self.results[point[0]][point[1]].build_s, speedups=speedups)

    def _find_flaky(self, suspects: list[Point]) -> Iterator[Point]:
        """Time each suspect against itself, to find the kernel that fails only now and then."""
        trials = {self._task(point[0], [self.plan(point)] * 2): point for point in suspects}
        for task, [result, _] in self._runner.run(trials, self.stop):
            if result.status != "ok":
                self._record({trials[task]: result})
                yield trials[task]
