"""How well learning does on shapes that it did not see."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mali_gemm_lab.analysis.learning.evidence import ACL, Evidence
from mali_gemm_lab.analysis.learning.growing import general_tree
from mali_gemm_lab.analysis.learning.regions import FAR, features_of, fenced, leaf_at, with_winners
from mali_gemm_lab.heuristics.trees.nodes import Node
from mali_gemm_lab.heuristics.trees.whole_configs import config_of

FOLDS = 8


@dataclass(frozen=True)
class Score:
    """Time over each shape's best time, as a geometric mean weighted by `count`: 1 is perfect."""

    regret: float
    shapes: int
    estimated: int  # shapes on which the answer had no time of its own

    def __str__(self) -> str:
        note = f" (estimated on {self.estimated} of {self.shapes} shapes)" if self.estimated else ""
        return f"{self.regret - 1:6.1%}{note}"


@dataclass(frozen=True)
class Validation:
    """Scores on held-out shapes. Each is None where the frame cannot give it."""

    learned: Score | None = None
    single_config: Score | None = None
    acl: Score | None = None
    near: Score | None = None  # `learned`, without the far shapes that ACL's rules answered

    def __str__(self) -> str:
        if self.learned is None:
            return "Not cross-validated: that takes two or more shapes of one type."
        lines: dict[str, object] = {
            "learned trees": self.learned,
            "single best config": self.single_config,
            "ACL's rules": self.acl or "not measured",
        }
        title = (
            f"How much slower than the fastest usable config, on {self.learned.shapes} shapes that "
            "were kept out of the learning:"
        )
        text = [title, *(f"  {name:<20}{score}" for name, score in lines.items())]
        if self.near and (far := self.learned.shapes - self.near.shapes):
            text.append(
                f"ACL's rules answered for {far} of them, which lie far from the rest. On the "
                f"others, the trees score {str(self.near).strip()}."
            )
        return "\n".join(text)


def base_tree(evidence: Evidence, shapes: np.ndarray) -> Node:
    """The learned tree, less its regions around the measured `shapes`."""
    tree = general_tree(evidence)
    return tree if evidence.gate.acl.target is None else fenced(tree, shapes)


def validate(tables: Sequence[Evidence]) -> Validation:
    cells = np.array([cell for table in tables for cell in _held_out(table)])
    if not len(cells):
        return Validation()
    learned, single, acl, near = cells.transpose(1, 0, 2)
    return Validation(*map(_score, (learned, single, acl[acl[:, 2] > 0], near[near[:, 0] > 0])))


def _held_out(table: Evidence) -> Iterator[list[tuple[float, float, bool]]]:
    """By shape: the count, loss and whether it was measured, for each of Validation's answers."""
    size = len(table.shapes)
    if size < 2:
        return
    folds = np.random.default_rng(0).permutation(size) % FOLDS
    columns = {answer: column for column, answer in enumerate(table.answers)}
    features = features_of(table.shapes)
    for fold in np.unique(folds):
        seen = table.subset(folds != fold)
        tree = with_winners(base_tree(seen, seen.shapes), seen.winners, seen.gate)
        totals = np.where(seen.measured.any(axis=0), seen.counts @ seen.loss, np.inf)
        single = 1 + int(totals[1:].argmin())
        for row in np.flatnonzero(folds == fold):
            leaf, count = leaf_at(tree, features[row]), table.counts[row]
            learned = columns[config_of(leaf)]
            asked = (
                (count, learned),
                (count, single),
                (count, ACL),
                (count * (leaf != FAR), learned),
            )
            yield [(weight, table.loss[row, a], table.measured[row, a]) for weight, a in asked]


def _score(cells: np.ndarray) -> Score | None:
    if not len(cells):
        return None
    counts, losses, measured = cells.T
    regret = float(np.exp(np.average(losses, weights=counts)))
    return Score(regret, len(cells), int((measured == 0).sum()))
