"""The sweeps that compare f32, f16, 8-bit and 4-bit weights on the same shapes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Q4, Problem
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


def own_questions(
    shapes: Sequence[Problem], acl: TargetRelease, untuned: Callable[[Problem], Config | None]
) -> list[Question]:
    """The lab's kernel for 4-bit weights on each shape, and its f32 kernel to compare that with."""
    problems = [replace(shape, dtype=dtype) for shape in shapes for dtype in ("f32", Q4)]
    return [Question([p], [config], acl) for p in problems if (config := untuned(p))]


def combined(choices: pd.DataFrame, *others: pd.DataFrame) -> pd.DataFrame:
    """The answers as one frame. The others repeat some of ACL's choices, which are taken once."""
    parts = choices, *(rows[~rows["acl_choice"]] for rows in others)
    filled = [rows for rows in parts if len(rows)]
    return pd.concat(filled, ignore_index=True) if filled else choices
