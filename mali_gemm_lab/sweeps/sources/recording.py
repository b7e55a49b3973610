"""A sweep that ships with the lab as a source, for users with no device."""

import json
import math
from functools import cached_property
from typing import Any

import pandas as pd

from mali_gemm_lab import families, formats
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.core.wording import counted
from mali_gemm_lab.doctor.peaks import Peaks
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.heuristics.heuristic import choice_on
from mali_gemm_lab.sweeps.recall import Known, RecordedResults, recall
from mali_gemm_lab.sweeps.sources.question import Question

_GLANCED = ("config", "status", "reason", "time_us", "emulated")


class Recording:
    """Its file is read when it is first needed."""

    def __init__(self, name: str) -> None:
        self.name, self.label = name, f"Recorded: {name}"

    @cached_property
    def rows(self) -> pd.DataFrame:
        return formats.recorded(self.name)

    @cached_property
    def _by_problem(self) -> dict[Problem, pd.DataFrame]:
        groups = self.rows.groupby(list(PROBLEM_FIELDS), sort=False)
        return {problem_of(rows.iloc[0]): rows for _, rows in groups}

    @property
    def device_name(self) -> str:
        return self.rows["device"].iloc[0]

    @property
    def problems(self) -> list[Problem]:
        return list(self._by_problem)

    def nearest(self, problem: Problem) -> Problem:
        """The recorded problem of this type and operator that is closest in shape."""

        def distance(other: Problem) -> tuple[float, bool]:
            ratios = (getattr(other, s) / getattr(problem, s) for s in ("m", "n", "k", "batch"))
            return sum(math.log(ratio) ** 2 for ratio in ratios), other != problem

        alike = [p for p in self.problems if (p.dtype, p.op) == (problem.dtype, problem.op)]
        if not alike:
            kinds = ", ".join(sorted({f"{p.dtype} {p.op}" for p in self.problems}))
            raise ValueError(
                f"{self.name} has no {problem.dtype} {problem.op}, only {kinds}: "
                "choose that, or a device"
            )
        return min(alike, key=distance)

    @property
    def peaks(self) -> Peaks | None:
        recorded = json.loads(resource("data", "recorded", "peaks.json").read_bytes())
        return Peaks(**recorded[self.name]) if self.name in recorded else None

    def known(self, question: Question) -> Known:
        configs = None if question.any_config else question.configs
        return recall(RecordedResults(self.rows, question.problems, question.acl), configs)

    def glance(self, question: Question) -> dict[str, dict[str, Any]]:
        """As `DeviceSource.glance`, for a problem that it has."""
        [problem] = question.problems
        rows = self._by_problem[problem]
        cells = zip(*(rows[name].tolist() for name in _GLANCED), strict=True)
        return {row[0]: dict(zip(_GLANCED, row, strict=True)) for row in cells}

    def choice(self, problem: Problem, acl: TargetRelease) -> Config | None:
        return choice_on(DeviceInfo(name=""), problem, acl)

    def untuned(self, problem: Problem) -> Config | None:
        """The first config that it has of a family that ACL lacks."""
        texts = self._by_problem[problem]["config"] if problem in self._by_problem else ()
        return next((c for c in map(families.config, texts) if not c.in_acl), None)

    def lacks(self, question: Question, known: Known) -> str:
        """In words, what the answer to `question` is missing; empty if nothing."""
        problems, configs = set(question.problems), set(question.configs)
        held = problems & set(self.problems)
        gaps = []
        if absent := len(problems - held):
            gaps.append(_some(absent, len(problems), "shape"))
        if absent := sum(p in held and config in configs for p, config in known.missing):
            gaps.append(f"{_some(absent, len(held) * len(configs), 'measurement')} asked for")
        if (absent := len(held) - known.frame["acl_choice"].sum()) > 0:
            some = f" on {counted(absent, 'shape')}" if len(held) > 1 else ""
            gaps.append(f"ACL's choice for a {gpu_name(str(question.acl.target))}{some}")
        return f"The recording {self.name} lacks {' and '.join(gaps)}." if gaps else ""


def _some(absent: int, total: int, noun: str) -> str:
    return f"the {noun}" if total == 1 else f"{absent:,} of the {counted(total, noun)}"
