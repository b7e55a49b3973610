"""The answer for one problem."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl.chain import choose, make_config
from mali_gemm_lab.heuristics.acl.quirks import find_quirks
from mali_gemm_lab.heuristics.acl.validation import Failure, failures
from mali_gemm_lab.heuristics.explanation import explain
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.reasons import reasons


class Decision:
    """A heuristic's choice for one problem. Print it to see the path that led there.

    Attributes:
        config: What to run.
        problem: The problem that was asked about.
        target: The target whose rules answered, such as "g76".
        release: The release of ACL that those rules belong to.
    """

    def __init__(self, query: Query) -> None:
        problem = query.problem
        shape = {"m": problem.m, "n": problem.n, "k": problem.k, "b": problem.batch}
        [choice] = choose(query, query.inputs(shape))
        if choice.family is None:
            raise Unsupported(choice.reason)
        self._query, self._choice = query, choice
        self.problem: Problem = problem
        self.target: str | None = query.acl.target
        self.release: str = query.acl.release
        self.config: Config = make_config(choice, choice.parameters)

    @property
    def leaf(self) -> str:
        """The leaves that answered, as `DecisionMap.leaves` names them."""
        return self._choice.route

    @cached_property
    def quirks(self) -> tuple[str, ...]:
        """A sentence for each of ACL's oddities that had a part in this choice."""
        return find_quirks(self._query, self._choice)

    @cached_property
    def failures(self) -> tuple[Failure, ...]:
        """The quirks for which ACL's own validation refuses this choice; usually none."""
        return tuple(failures(self._query, self._choice))

    @property
    def reasons(self) -> str:
        """The choice and its causes in a few plain sentences."""
        return reasons(self._query, self._choice, self.config, self.quirks)

    def __str__(self) -> str:
        return explain(self._query, self._choice, self.config, self.quirks)

    def __repr__(self) -> str:
        return f"<Decision {self.config}, target {self.target}, release {self.release}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))
