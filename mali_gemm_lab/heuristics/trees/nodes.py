"""Decision trees as data. Nothing here evaluates them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from mali_gemm_lab.heuristics.trees.inputs import Formula, Numbers

COMPARISONS: dict[str, Callable[[Numbers, float], Numbers]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}

# An answer's fields by name. A string that is the name of a feature stands for its value.
Fields: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Table:
    """Answers tuned at reference shapes (m, n, k, b). The nearest shape's answer is taken."""

    name: str
    shapes: tuple[tuple[int, ...], ...]
    answers: tuple[Fields, ...]


@dataclass(frozen=True, slots=True)
class Leaf:
    """An answer, or None for none. `fallback` replaces it where it wants an unusable image."""

    name: str
    answer: Fields | Table | None
    fallback: Fields | Table | None = None
    unreachable: bool = False


@dataclass(frozen=True, slots=True)
class Branch:
    """The test `feature op threshold`, in doubles. With a tolerance, `==` means nearer than it."""

    feature: str
    op: str
    threshold: float
    yes: Node
    no: Node
    tolerance: float = 0.0

    def holds(self, value: Numbers) -> Numbers:
        if self.tolerance and self.op == "==":
            return abs(value - self.threshold) < self.tolerance
        return COMPARISONS[self.op](value, self.threshold)


Node: TypeAlias = Branch | Leaf


@dataclass(frozen=True, slots=True)
class Rules:
    """The trees of one decision, and the features that they test.

    `dispatch` names the tree for a (target, dtype); a target of None stands for every other.
    """

    decision: str
    trees: Mapping[str, Node]
    dispatch: Mapping[tuple[str | None, str], str]
    features: Mapping[str, Formula] = field(default_factory=dict)
    source: str = ""
    through_mlgo: bool = False  # whole configs act as in an MLGO file: v0 and h0 are upper limits

    def tree_for(self, target: str | None, dtype: str) -> str | None:
        return self.dispatch.get((target, dtype)) or self.dispatch.get((None, dtype))


def leaves(root: Node) -> Iterator[Leaf]:
    pending = [root]
    while pending:
        node = pending.pop()
        if isinstance(node, Leaf):
            yield node
        else:
            pending += (node.no, node.yes)
