"""A checked request for a decision: the problem, whose rules to ask, and what they are told."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl.device_facts import DEVICE_FACTS, assumed_facts, whole_number
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.targets import model_name
from mali_gemm_lab.heuristics.trees.inputs import Inputs, Numbers
from mali_gemm_lab.heuristics.trees.nodes import Rules

_KEYWORDS = (*DEVICE_FACTS, "rhs_lock_padding", "rhs_values_constant")


@dataclass(frozen=True)
class Query:
    """Whose rules are asked about which kind of problem. The sizes are in the `Inputs`."""

    problem: Problem
    target_text: str | None  # the target as the user typed it
    acl: TargetRelease
    given: Mapping[str, int]  # the device facts that the user gave
    own_rules: Mapping[str, Rules] = field(repr=False)
    own_name: str

    @classmethod
    def checked(
        cls,
        problem: Problem,
        target: str | None,
        release: str | float,
        facts: Mapping[str, Any],
        own_rules: Mapping[str, Rules],
        own_name: str,
    ) -> Query:
        if not isinstance(problem, Problem):
            raise ValueError(
                f"expected one Problem, as in Problem(64, 64, 64); got {problem!r:.80}"
            )
        if unknown := facts.keys() - set(_KEYWORDS):
            names = ", ".join(sorted(unknown))
            raise ValueError(f"unknown device fact {names}: use any of {', '.join(_KEYWORDS)}")
        acl = TargetRelease.named(target, release)
        given = {name: whole_number(name, value) for name, value in facts.items()}
        return cls(problem, target, acl, given, own_rules, own_name)

    def inputs(self, shape: Mapping[str, Numbers]) -> Inputs:
        """The rules' inputs, with `shape` giving m, n, k and b."""
        problem = self.problem
        flags = {
            "rhs_constant": int(problem.rhs_constant),
            "rhs_values_constant": 1,
            "adj_lhs": int(problem.adj_lhs),
            "adj_rhs": int(problem.adj_rhs),
            "activation": int(problem.activation is not None),
            "mixed_precision": 0,
        }
        return Inputs({**flags, **self.facts, **shape})

    @property
    def facts(self) -> dict[str, int]:
        """The device's facts: those given, and the usual ones for the rest."""
        model = model_name(self.target_text or "")
        return assumed_facts(self.acl.target, self.acl.release, model) | dict(self.given)
