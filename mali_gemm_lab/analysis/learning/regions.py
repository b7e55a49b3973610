"""The parts of a tree that are not fitted: its outer limits, and a region per measured shape."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from mali_gemm_lab.analysis.learning.usable import Gate, Shape
from mali_gemm_lab.analysis.learning.winners import Winners
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import MAX_DIMENSION
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURE_NAMES, MLGO_FEATURES, MLGO_SIZES
from mali_gemm_lab.heuristics.trees.inputs import Inputs
from mali_gemm_lab.heuristics.trees.nodes import Branch, Leaf, Node
from mali_gemm_lab.heuristics.trees.whole_configs import config_of

REACH = 6  # a size this many times beyond the measured ones is far from them
_REACHES = np.array([REACH, REACH, REACH, 16])  # a batch only repeats the same product
_REGION = 1.05  # a measured shape's winner serves sizes within this factor
FAR = Leaf("far from the measured shapes", None)
Bounds = Iterable[tuple[str, float, float]]  # low < feature <= high


def features_of(shapes: np.ndarray) -> np.ndarray:
    """MLGO's features, a column each, as the evaluator computes them."""
    inputs = Inputs(dict(zip(MLGO_SIZES, shapes.T, strict=True)))
    return np.stack([inputs.compute(name, MLGO_FEATURES) for name in MLGO_FEATURE_NAMES], axis=1)


def leaf_of(config: Config | None, name: str = "general") -> Leaf:
    return Leaf(name, None if config is None else {"config": config})


def leaf_at(node: Node, features: np.ndarray) -> Leaf:
    while isinstance(node, Branch):
        node = node.yes if node.holds(features[MLGO_FEATURE_NAMES.index(node.feature)]) else node.no
    return node


def at_most(feature: str, below: float, above: float, yes: Node, no: Node) -> Branch:
    """A test that holds for `below` and not for `above`, with a threshold that is short to read."""
    middle = math.sqrt(below * above)
    rounded = (_float32(float(f"{middle:.{digits}g}")) for digits in range(2, 9))
    threshold = next((value for value in rounded if below <= value < above), _float32(below))
    return Branch(feature, "<=", threshold, yes, no)


def within(bounds: Bounds, inside: Node, outside: Node) -> Node:
    for feature, low, high in reversed(list(bounds)):
        if math.isfinite(high):
            inside = Branch(feature, "<=", _float32(high), inside, outside)
        if low > 0:
            inside = Branch(feature, "<=", _float32(low), outside, inside)
    return inside


def fenced(tree: Node, shapes: np.ndarray) -> Node:
    """`tree`, with no answer beyond the reach of `shapes` or in a wide gap between them."""
    workloads = features_of(shapes)[:, MLGO_FEATURE_NAMES.index("workload")]
    low, high = workloads.min() / REACH**2, workloads.max() * REACH**2
    tree = within([("workload", low, high)], tree, FAR)
    return _fence(tree, shapes)


def _fence(tree: Node, shapes: np.ndarray) -> Node:
    for axis, name in enumerate(MLGO_SIZES):
        sizes = shapes[:, axis]
        for below, above in itertools.pairwise(np.unique(sizes).tolist()):
            if above > below * REACH**3:
                yes, no = (_fence(tree, shapes[s]) for s in (sizes <= below, sizes > below))
                return at_most(name, below, above, yes, no)
    lows, highs = -(-shapes.min(axis=0) // _REACHES), shapes.max(axis=0) * _REACHES
    return within(_box(lows.tolist(), highs.tolist()), tree, FAR)


def with_winners(tree: Node, winners: Winners, gate: Gate) -> Node:
    """`tree`, with a narrow region for each measured shape whose winner it would not give."""
    features = features_of(winners.shapes)

    def visit(node: Node, rows: np.ndarray) -> Node:
        if not len(rows):
            return node
        if isinstance(node, Leaf):
            return _separate(node, winners.subset(rows), gate)
        holds = node.holds(features[rows, MLGO_FEATURE_NAMES.index(node.feature)])
        return replace(node, yes=visit(node.yes, rows[holds]), no=visit(node.no, rows[~holds]))

    return visit(tree, np.arange(len(features)))


def _separate(leaf: Leaf, winners: Winners, gate: Gate) -> Node:
    shapes, answers = winners
    if all(answer == config_of(leaf) for answer in answers):
        return leaf
    if len(shapes) == 1:
        return _region(leaf, answers[0], tuple(shapes[0].tolist()), gate)
    axis = max(range(4), key=lambda axis: len(np.unique(shapes[:, axis])))
    sizes = np.unique(shapes[:, axis]).tolist()
    below, above = sizes[len(sizes) // 2 - 1 : len(sizes) // 2 + 1]
    left = shapes[:, axis] <= below
    yes, no = (_separate(leaf, winners.subset(side), gate) for side in (left, ~left))
    return at_most(MLGO_SIZES[axis], below, above, yes, no)


def _region(around: Leaf, winner: Config | None, shape: Shape, gate: Gate) -> Node:
    lows = tuple(math.ceil(size / _REGION) for size in shape)
    highs = tuple(min(math.floor(size * _REGION), MAX_DIMENSION) for size in shape)
    if winner is not None:
        limits = gate.limits(winner, highs)
        if limits is None or any(np.less(limits, highs)):
            lows = highs = shape
    name = f"measured {'x'.join(map(str, shape))}"
    return within(_box(lows, highs), leaf_of(winner, name), around)


def _box(lows: Sequence[int], highs: Sequence[int]) -> Bounds:
    for name, low, high in zip(MLGO_SIZES, lows, highs, strict=True):
        # Beyond 2**23, float32 has no halves, and rounding must not shut out the size itself.
        slack = max(0.5, high / 2**22)
        yield name, low - slack if low > 1 else 0, high + slack


def _float32(value: float) -> float:
    return float(np.float32(value))
