"""A sweep that ships with the lab as a source, for users with no device."""

import json
import math
from functools import cached_property

import pandas as pd

from mali_gemm_lab import formats
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.doctor.peaks import Peaks
from mali_gemm_lab.sweeps.recall import Known, RecordedResults, recall
from mali_gemm_lab.sweeps.sources.question import Question


class Recording:
    """Its file is read when it is first needed."""

    def __init__(self, name: str) -> None:
        self.name, self.label = name, f"Recorded: {name}"

    @cached_property
    def rows(self) -> pd.DataFrame:
        return formats.recorded(self.name)

    @cached_property
    def problems(self) -> list[Problem]:
        distinct = self.rows.drop_duplicates(list(PROBLEM_FIELDS))
        return [problem_of(row) for row in distinct.to_dict("records")]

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

    def lacks(self, question: Question, known: Known) -> str:
        """In words, what the answer to `question` is missing; empty if nothing."""
        problems, configs = set(question.problems), set(question.configs)
        held = problems & set(self.problems)
        gaps = []
        if absent := len(problems - held):
            gaps.append(f"{absent:,} of the {len(problems):,} shapes")
        if absent := sum(p in held and config in configs for p, config in known.missing):
            gaps.append(f"{absent:,} of the {len(held) * len(configs):,} points asked for")
        if (absent := len(held) - known.frame["acl_choice"].sum()) > 0:
            some = f" on {absent:,} shapes" if len(held) > 1 else ""
            gaps.append(f"ACL's choice for {question.acl.target}{some}")
        return f"{self.name} lacks {' and '.join(gaps)}." if gaps else ""
