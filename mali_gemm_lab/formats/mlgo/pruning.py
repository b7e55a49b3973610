"""Stack trees into one, leaving out tests that cannot go both ways or that change nothing."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.problem import MAX_DIMENSION
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURES, MLGO_SIZES
from mali_gemm_lab.heuristics.mlgo.kinds import LeafValue
from mali_gemm_lab.heuristics.trees.inputs import OPERATORS, Formula
from mali_gemm_lab.heuristics.trees.nodes import Branch, Leaf, Node

Span = tuple[float, float]  # the least and the greatest value
Box = Mapping[str, Span]
_EVERY_SIZE: Span = (1.0, float(np.float32(MAX_DIMENSION)))


class Fork(NamedTuple):
    """A test as a file has it. `==` has ACL's tolerance."""

    feature: str
    op: str
    threshold: float
    yes: int
    no: int


class Tree(NamedTuple):
    """Nodes that refer to each other by position. Equal subtrees are stored once."""

    nodes: list[Fork | LeafValue]
    root: int


class Overlay(NamedTuple):
    """One tree in a stack of them, and how to read it.

    `resolve` turns a node into a test that a file can hold, into a leaf's value, or into None,
    which hands that region to the next overlay.
    """

    root: Node
    resolve: Callable[[Node], Branch | LeafValue | None]


def stacked(overlays: list[Overlay], otherwise: LeafValue) -> Tree:
    numbers: dict[tuple[bool, Fork | LeafValue], int] = {}

    def numbered(node: Fork | LeafValue) -> int:
        return numbers.setdefault((isinstance(node, Fork), node), len(numbers))

    overlays = [*overlays, Overlay(Leaf("otherwise", None), lambda _: otherwise)]
    done: list[int] = []
    # A box of None marks a branch whose two sides are done.
    pending: list[tuple[Node, int, Box | None]] = [(overlays[0].root, 0, {})]
    while pending:
        node, level, box = pending.pop()
        if box is None:
            assert isinstance(node, Branch)
            no, yes = done.pop(), done.pop()
            fork = Fork(node.feature, node.op, node.threshold, yes, no)
            done.append(yes if yes == no else numbered(fork))
        elif (found := overlays[level].resolve(node)) is None:
            pending.append((overlays[level + 1].root, level + 1, box))
        elif not isinstance(found, Branch):
            done.append(numbered(found))
        else:
            sides = zip((found.yes, found.no), _split(box, found), strict=True)
            reached = [(child, level, part) for child, part in sides if part is not None]
            if len(reached) == 2:
                pending.append((found, level, None))
            pending += reversed(reached)
    return Tree([node for _, node in numbers], done[0])


def regions(root: Node) -> Iterator[tuple[Leaf, Box]]:
    """The leaves that may be reached, each with bounds on its features."""
    pending: list[tuple[Node, Box | None]] = [(root, {})]
    while pending:
        node, box = pending.pop()
        if box is None:
            continue
        if isinstance(node, Leaf):
            yield node, box
        else:
            pending += zip((node.yes, node.no), _split(box, node), strict=True)


def span(box: Box, formula: Formula) -> Span:
    """Bounds on a feature. They hold in float32 too, since rounding keeps order."""
    if isinstance(formula, int):
        return formula, formula
    if isinstance(formula, tuple):
        name, left, right = formula
        (a, b), (c, d) = span(box, left), span(box, right)
        c, d = (d, c) if name == "fdiv" else (c, d)
        return float(OPERATORS[name](a, c)), float(OPERATORS[name](b, d))
    if formula not in MLGO_FEATURES:
        return box.get(formula, _EVERY_SIZE)
    low, high = span(box, MLGO_FEATURES[formula])
    least, most = box.get(formula, (low, high))
    return max(low, least), min(high, most)


def _split(box: Box, test: Branch) -> tuple[Box | None, Box | None]:
    """Where `test` holds and where it does not; None for a side that nothing reaches."""
    feature, threshold = test.feature, test.threshold
    low, high = span(box, feature)
    if low > high:
        return box, None  # the tests above contradict each other, so either side will do
    if test.op == "==":
        slack = 2 * test.tolerance
        near = max(low, threshold - slack), min(high, threshold + slack)
        past = feature in MLGO_SIZES and low == threshold
        spans = [near, (_above(feature, threshold) if past else low, high)]
    else:
        last = threshold if test.op in ("<=", ">") else _step(threshold, -math.inf)
        spans = [(low, min(high, last)), (max(low, _above(feature, last)), high)]
        if test.op in (">", ">="):
            spans.reverse()
    if feature in MLGO_SIZES:
        spans = [(math.ceil(least), math.floor(most)) for least, most in spans]
    yes, no = ({**box, feature: s} if s[0] <= s[1] else None for s in spans)
    return (box, None) if yes is None and no is None else (yes, no)


def _above(feature: str, value: float) -> float:
    after = _step(value, math.inf)
    return math.ceil(after) if feature in MLGO_SIZES else after


def _step(value: float, towards: float) -> float:
    # No feature comes near 1e37, and a step from the largest float32 would overflow.
    return float(np.nextafter(np.float32(max(-1e37, min(value, 1e37))), np.float32(towards)))
