"""What is known of some points without measuring: from a store or from a recorded sweep."""

from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Protocol

import pandas as pd

from mali_gemm_lab import families, formats
from mali_gemm_lab.analysis.frame import frame_of, problem_of, results_frame
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.heuristic import choice_on
from mali_gemm_lab.heuristics.mlgo.obstacles import obstacle
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.costs import default_limit_s
from mali_gemm_lab.sweeps.finals import finalists
from mali_gemm_lab.sweeps.stored_failures import deserves_another_try
from mali_gemm_lab.sweeps.survey import Survey


class Archive(Protocol):
    """The earlier results of some problems on one device."""

    choices: dict[Problem, Config | None]  # every problem, with ACL's choice for it
    throttled: set[Point]  # found, but timed while the device was throttled

    def configs_of(self, problem: Problem) -> Iterable[Config]:
        """Every config for which it may have a result."""

    def look_up(self, problem: Problem, configs: Iterable[Config]) -> Container[Config]:
        """At least those of these configs whose result still holds."""

    def owed_finals(self) -> list[Problem]:
        """The problems whose fastest configs have yet to be timed against each other."""

    def frame(self, points: Iterable[Point]) -> pd.DataFrame:
        """The results frame of points that were found."""


@dataclass(frozen=True)
class Known:
    """The answer of `recall`. Its `frame` has results only; the `missing` points have no row."""

    archive: Archive
    found: list[Point]
    missing: list[Point]
    throttled: list[Point]
    finals: list[Problem]  # those whose stored leaders still need a final

    @cached_property
    def frame(self) -> pd.DataFrame:
        return self.archive.frame(self.found)

    @property
    def total(self) -> int:
        return len(self.found) + len(self.missing)

    @property
    def unfinished(self) -> str:
        """In words, what a sweep would still measure; empty if nothing."""
        if self.missing:
            return "the rest"
        if self.throttled:
            return "the points that were timed while the device was throttled"
        return "the finals between close rivals" if self.finals else ""


def recall(archive: Archive, configs: Sequence[Config] | None) -> Known:
    """What `archive` has of these configs and of ACL's choice, on each of its problems.

    With `configs` None, every config that it has is taken. No device is used or waited for.
    """
    found: list[Point] = []
    missing: list[Point] = []
    for problem, choice in archive.choices.items():
        wanted = archive.configs_of(problem) if configs is None else configs
        asked = dict.fromkeys(filter(None, [*wanted, choice]))
        held = archive.look_up(problem, asked)
        for config in asked:
            (found if config in held else missing).append((problem, config))
    throttled = [point for point in found if point in archive.throttled]
    return Known(archive, found, missing, throttled, archive.owed_finals())


class StoredResults:
    """A store's results for a survey. `results[problem][config]` has those looked up so far."""

    def __init__(self, survey: Survey, store: Store, timeout_s: float | None = None) -> None:
        self.survey, self.store, self.choices = survey, store, survey.choices
        self.results: dict[Problem, dict[Config, Result]] = {item: {} for item in survey.counts}
        # Only stored rows enter, so a device that stays hot gets one more try in each run.
        self.throttled: set[Point] = set()
        self._timeout_s = timeout_s

    def limit_s(self, problem: Problem) -> float:
        return self._timeout_s or default_limit_s(problem, self.survey.protocol)

    def stored(self, problem: Problem) -> dict[tuple[str, str], Result]:
        """By kernel hash and config text, including results of kernels that have since changed."""
        device = self.survey.device
        return self.store.recall(device.name, device.driver, str(self.survey.protocol), problem)

    def configs_of(self, problem: Problem) -> Iterable[Config]:
        return _defined(text for _, text in self.stored(problem)).values()

    def look_up(self, problem: Problem, configs: Iterable[Config]) -> Container[Config]:
        """A throttled result is taken too, and stands until it has been measured again."""
        survey, stored, rows = self.survey, self.stored(problem), []
        texts = {text for _, text in stored}
        for config in configs if stored else ():
            # A hash needs a plan, which takes time.
            if config in self.results[problem] or str(config) not in texts:
                continue
            result = stored.get((survey.kernel_hash((problem, config)), str(config)))
            if result and not deserves_another_try(result, self.limit_s(problem)):
                self.keep((problem, config), result)
                if result.throttled:
                    self.throttled.add((problem, config))
                rows.append(survey.row((problem, config), result))
        # The rows are stored again because they now carry this survey's names, counts and target.
        self.store.add_many(rows, keep_newer=True)
        return self.results[problem]

    def keep(self, point: Point, result: Result) -> None:
        self.results[point[0]][point[1]] = result

    def in_a_file(self, problem: Problem, config: Config) -> bool:
        """Whether an MLGO file can make ACL run exactly this config."""
        return not obstacle(config, problem, self.survey.acl)

    def finalists(self, problem: Problem, again: bool = False) -> list[Config]:
        in_a_file = partial(self.in_a_file, problem)
        return finalists(self.results[problem], self.choices[problem], in_a_file, again)

    def owed_finals(self) -> list[Problem]:
        """None are owed if `samples` is set, since that is the exact number of launches."""
        return [] if self.survey.protocol.samples else list(filter(self.finalists, self.results))

    def rows(self, points: Iterable[Point] | None = None) -> Iterable[dict[str, object]]:
        """The rows of those points that have a result; by default, of all."""
        if points is None:
            points = [(p, config) for p, held in self.results.items() for config in list(held)]
        for point in points:
            if result := self.results[point[0]].get(point[1]):
                yield self.survey.row(point, result)

    def frame(self, points: Iterable[Point] | None = None) -> pd.DataFrame:
        return frame_of(self.rows(points))


class RecordedResults:
    """A recorded sweep's results for some problems. Nothing in it can be measured again."""

    def __init__(self, rows: pd.DataFrame, problems: Sequence[Problem], acl: TargetRelease) -> None:
        self._rows = formats.replay(rows, problems, target=acl.target, release=acl.release)
        self._places: dict[Problem, dict[Config, int]] = {problem: {} for problem in problems}
        self.choices = {item: choice_on(DeviceInfo(name=""), item, acl) for item in self._places}
        self.throttled: set[Point] = set()
        configs = _defined(self._rows["config"])
        for _, own in self._rows.groupby(list(PROBLEM_FIELDS)):
            problem = problem_of(own.iloc[0])
            for place, text, chosen in own[["config", "acl_choice"]].itertuples():
                self._places[problem][configs[text]] = place
                if chosen:  # on a Mali, the choice that was recorded used the device's own facts
                    self.choices[problem] = configs[text]

    def configs_of(self, problem: Problem) -> Iterable[Config]:
        return self._places[problem]

    def look_up(self, problem: Problem, configs: Iterable[Config]) -> Container[Config]:
        return self._places[problem]

    def owed_finals(self) -> list[Problem]:
        return []

    def frame(self, points: Iterable[Point]) -> pd.DataFrame:
        return results_frame(self._rows.iloc[sorted(self._places[p][c] for p, c in points)])


def _defined(texts: Iterable[str]) -> dict[str, Config]:
    """The config of each text, leaving out a user's family that is not defined here."""
    configs = {}
    for text in dict.fromkeys(texts):
        with suppress(ValueError):
            configs[text] = families.config(text)
    return configs
