"""Send shapes down a tree, and give an answer for each group of them that reaches one leaf."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mali_gemm_lab.heuristics.acl import kernel_types
from mali_gemm_lab.heuristics.acl.image_conditions import image_is_usable
from mali_gemm_lab.heuristics.mlgo.kinds import ONLY_RHS, RESHAPED
from mali_gemm_lab.heuristics.trees.inputs import Inputs, Numbers, maximum, minimum
from mali_gemm_lab.heuristics.trees.nodes import Branch, Fields, Leaf, Node, Rules, Table

_CLAMPED_DECISIONS = (*kernel_types.WITH_OWN_DECISION, RESHAPED, ONLY_RHS)
# Below this size a squared distance fits a double, whose root then has the right integer part.
_EXACT_IN_DOUBLES = 2**25


class Pick(NamedTuple):
    """One of a leaf's answers, as it is stored, and the table row that held it, if any."""

    stored: Fields
    table: Table | None = None
    row: int = 0


class Answer(NamedTuple):
    """The path that a group of shapes took through a tree, and the leaf that it reached."""

    rules: Rules
    tree: str
    inputs: Inputs
    tests: tuple[tuple[Branch, bool], ...]
    leaf: Leaf
    pick: Pick | None = None
    rejected: Pick | None = None  # the preferred answer, when its image was unusable
    note: str = ""  # what the operator made of a file's answer

    @property
    def fields(self) -> dict[str, Any] | None:
        return self.fields_at(self.inputs)

    @property
    def label(self) -> str:
        fallback = "" if self.rejected is None else " fallback"
        row = f" row {self.pick.row}" if self.pick and self.pick.table else ""
        return f"{self.rules.decision} {self.leaf.name}{fallback}{row}"

    def fields_at(self, inputs: Inputs) -> dict[str, Any] | None:
        """The final answer for all or some of this answer's shapes."""
        return None if self.pick is None else finish(self.rules, self.pick.stored, inputs)


def evaluate(rules: Rules, tree: str, inputs: Inputs) -> Iterator[Answer]:
    """Yield an answer for each group of shapes. Every shape is in exactly one group."""
    pending: list[tuple[Node, Inputs, tuple[tuple[Branch, bool], ...]]]
    pending = [(rules.trees[tree], inputs, ())]
    while pending:
        node, inputs, tests = pending.pop()
        if isinstance(node, Leaf):
            for part, pick, rejected in _choose(rules, node, inputs):
                yield Answer(rules, tree, part, tests, node, pick, rejected)
            continue
        for holds, part in inputs.split(node.holds(inputs.compute(node.feature, rules.features))):
            pending.append((node.yes if holds else node.no, part, (*tests, (node, bool(holds)))))


def finish(rules: Rules, stored: Fields, inputs: Inputs) -> dict[str, Any]:
    """Fill in the features that a stored answer names, then clamp v0 and h0 to the shape."""
    fields = dict(stored)
    for name, value in stored.items():
        if isinstance(value, str) and value in rules.features:
            fields[name] = inputs.compute(value, rules.features)
    if rules.decision in _CLAMPED_DECISIONS:
        if "v0" in stored:
            fields["v0"] = maximum(1, minimum(inputs["m"] // fields["m0"], stored["v0"]))
        blocks = inputs["n"] // fields["n0"]
        fields["h0"] = maximum(1, minimum(blocks, stored["h0"]) if stored["h0"] else blocks)
    return fields


def _choose(
    rules: Rules, leaf: Leaf, inputs: Inputs
) -> Iterator[tuple[Inputs, Pick | None, Pick | None]]:
    if leaf.answer is None:
        yield inputs, None, None
        return
    for part, preferred in _picks(leaf.answer, inputs):
        if leaf.fallback is None or not preferred.stored["rhs_image"]:
            yield part, preferred, None
            continue
        usable = image_is_usable(rules.decision, part, finish(rules, preferred.stored, part))
        for has_image, group in part.split(usable):
            if has_image:
                yield group, preferred, None
            else:
                for rest, fallback in _picks(leaf.fallback, group):
                    yield rest, fallback, preferred


def _picks(answer: Fields | Table, inputs: Inputs) -> Iterator[tuple[Inputs, Pick]]:
    if not isinstance(answer, Table):
        yield inputs, Pick(answer)
        return
    for row, part in inputs.split(_nearest_row(answer, inputs)):
        yield part, Pick(answer.answers[row], answer, row)


def _nearest_row(table: Table, inputs: Inputs) -> Numbers:
    """The earliest row at the least distance, distances being rounded down as in ACL."""
    shape = [inputs[name] for name in "mnkb"]
    many = any(isinstance(size, np.ndarray) for size in shape)
    if many and max(map(np.max, shape)) >= _EXACT_IN_DOUBLES:
        shape = [size.astype(object) if isinstance(size, np.ndarray) else size for size in shape]
    m, n, k, b = shape
    rows = len(table.shapes)
    best = None
    for row, (at_m, at_n, at_k, at_b) in enumerate(table.shapes):
        squared = (b - at_b) ** 2 + (k - at_k) ** 2 + (n - at_n) ** 2 + (m - at_m) ** 2
        ranked = _isqrt(squared) * rows + row
        best = ranked if best is None else minimum(best, ranked)
    assert best is not None
    return best % rows


def _isqrt(value: Numbers) -> Numbers:
    if not isinstance(value, np.ndarray):
        return math.isqrt(value)
    roots = np.frompyfunc(math.isqrt, 1, 1)(value) if value.dtype == object else np.sqrt(value)
    return np.asarray(roots).astype(np.int64)
