"""The two sweeps that compare f32, f16 and 8-bit on the same shapes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl import kernel_types
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.sweeps.sources.question import Question

TYPES = ("f32", "f16", "qasymm8")
# This family runs the output stage as a launch of its own, which ACL's usual choice fuses.
UNFUSED_FAMILY = families.acl_family(kernel_types.NATIVE, "qasymm8").family
UNFUSED: dict[str, Any] = {"m0": 4, "n0": 4, "k0": 16, "dot8": [False, True]}


def as_f32(problem: Problem) -> Problem:
    return replace(problem, dtype="f32", op="gemm", adj_lhs=False, adj_rhs=False)


def questions(shapes: Sequence[Problem], acl: TargetRelease) -> tuple[Question, Question]:
    """ACL's choice in each type; then the 8-bit stages, with and without dot8."""
    typed = [replace(shape, dtype=dtype) for shape in shapes for dtype in TYPES]
    unfused = families.space(UNFUSED_FAMILY, **UNFUSED)
    return Question(typed, [], acl), Question([p for p in typed if p.quantized], unfused, acl)


def combined(choices: pd.DataFrame, stages: pd.DataFrame) -> pd.DataFrame:
    """Both answers as one frame. Each has ACL's 8-bit choices, which are taken once."""
    filled = [rows for rows in (choices, stages[~stages["acl_choice"]]) if len(rows)]
    return pd.concat(filled, ignore_index=True) if filled else choices
