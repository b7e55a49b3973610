"""Measure the points of a survey: from the store where it has them, else on the device."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.costs import default_limit_s
from mali_gemm_lab.sweeps.points import Point, Survey
from mali_gemm_lab.sweeps.runner import BUILD_TIMEOUT_REASON, Runner, timeout_reason
from mali_gemm_lab.sweeps.stop import Stop

FINALISTS = 3
FINALIST_MARGIN = 1.15
# A final can leave an outsider in front, who must then face the others too.
MOST_FINALS = 3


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
        self.recalled: dict[Problem, set[Config]] = defaultdict(set)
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

    def recall(self, problem: Problem, configs: Iterable[Config]) -> None:
        """Take from the store what it has of these configs and of ACL's choice."""
        if self._remeasure:
            return
        survey, rows = self.survey, []
        device, choice = survey.device, survey.choices[problem]
        stored = self.store.recall(device.name, device.driver, str(survey.protocol), problem)
        texts = {text for _, text in stored}
        same_limit = (timeout_reason(self._limit_s(problem)), BUILD_TIMEOUT_REASON)
        for config in (*configs, *([choice] if choice else [])) if stored else ():
            if str(config) not in texts:  # a hash needs a plan, which takes time
                continue
            result = stored.get((survey.kernel_hash((problem, config)), str(config)))
            # Another time limit deserves another try.
            if result and (result.status != "timeout" or result.reason in same_limit):
                self._keep((problem, config), result)
                self.recalled[problem].add(config)
                rows.append(survey.row((problem, config), result))
        # They now carry this survey's names, counts and target.
        self.store.add_many(rows, keep_newer=True)

    def plan(self, point: Point) -> Plan:
        """Raises ConfigRefused."""
        return families.plan(point[1], Job.measuring(point[0]), self.survey.device)

    def _task(self, problem: Problem, plans: Iterable[Plan], rival_us: float | None = None) -> Task:
        protocol, limit_s = self.survey.protocol, self._limit_s(problem)
        return Task(Job.measuring(problem), tuple(plans), protocol, limit_s, rival_us)

    def measure(self, points: Iterable[Point]) -> Iterator[Point]:
        """Measure the points that have no result, yielding each once it is stored."""
        waiting: dict[Task, Point] = {}
        refused: list[Point] = []

        def tasks() -> Iterator[Task]:
            for point in points:
                problem, config = point
                if config in self.results[problem]:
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

    def finalists(self, problem: Problem) -> list[Config]:
        """The fastest few and ACL's choice, or nobody if the leader has already won a final."""
        results = self.results[problem]
        times = {config: result.time_us for config, result in results.items() if result.time_us}
        ranked = sorted(times, key=times.__getitem__)[:FINALISTS]
        chosen = [
            config for config in ranked if times[config] <= FINALIST_MARGIN * times[ranked[0]]
        ]
        choice = self.survey.choices[problem]
        if choice is not None and choice in times and choice not in chosen:
            chosen.append(choice)
        within_acl = min((c for c in times if c.in_acl), key=times.__getitem__, default=None)
        if within_acl is not None and within_acl not in chosen:
            chosen.append(within_acl)
        if len(chosen) == 1:
            chosen = ranked[:2]  # a wide lead can be luck too
        settled = all(results[c].stopped_by == "final" for c in chosen if c in (chosen[0], choice))
        return [] if settled else chosen

    def confirm(self, problems: Iterable[Problem], keep_recalled: bool = False) -> Iterator[Point]:
        """Measure each problem's finalists again, interleaved, yielding the points replaced."""
        undecided = list(problems)
        for _ in range(MOST_FINALS):
            finals = {}
            for problem in undecided:
                configs = self.finalists(problem)
                if keep_recalled:
                    configs = [c for c in configs if c not in self.recalled[problem]]
                if len(configs) > 1 and any(self._unconfirmed(problem, configs)):
                    plans = [self.plan((problem, config)) for config in configs]
                    finals[self._task(problem, plans)] = (problem, configs)
            undecided, failed = [], []
            for task, results in self._runner.run(finals, self.stop):
                problem, configs = finals[task]
                undecided.append(problem)
                if results[0].status != "ok":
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

    def _unconfirmed(self, problem: Problem, configs: list[Config]) -> Iterator[bool]:
        return (self.results[problem][config].stopped_by != "final" for config in configs)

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
