"""The general tree: few tests, chosen to minimise the time that its answers lose."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.analysis.learning.estimates import MOST_REGRESSED, borrow, predict, wasted
from mali_gemm_lab.analysis.learning.evidence import ACL, FAILED, Evidence
from mali_gemm_lab.analysis.learning.regions import REACH, at_most, features_of, leaf_of, within
from mali_gemm_lab.analysis.learning.usable import UNLIMITED, Shape
from mali_gemm_lab.core.problem import MAX_DIMENSION
from mali_gemm_lab.heuristics.mlgo.features import MLGO_FEATURE_NAMES
from mali_gemm_lab.heuristics.trees.nodes import Node

_SAMPLES = 1200
_JITTER = (0.7, 0.7, 0.7, 0.0)  # how far made-up shapes stray from measured ones, in doublings
_MOST_ANSWERS = 40
_MOST_DEPTH = 7
_LEAF_PRICE = 0.0001  # the mean loss that one more leaf must save
_ACL_HEAD_START = 0.005
_LOOKAHEAD = 3
_SHARPNESS = 4


def general_tree(evidence: Evidence) -> Node:
    """A tree fitted to the losses expected at, or around, the measured shapes."""
    shapes, counts = evidence.shapes, evidence.counts
    reach = tuple(min(REACH * size, MAX_DIMENSION) for size in shapes.max(axis=0).tolist())
    expected = borrow(shapes, evidence.expected, evidence.measured, evidence.guessed)
    limits = _shortlist(evidence, expected, reach)
    if not limits:
        return leaf_of(None)
    columns = list(limits)
    samples, weights, loss = _examples(shapes, counts, expected[:, columns])
    loss[:, np.array(columns) == ACL] -= _ACL_HEAD_START

    unlimited = np.array([limits[column] == UNLIMITED for column in columns])
    spare = int(np.where(unlimited, loss.mean(axis=0), np.inf).argmin())
    beyond = (samples[:, None] > np.array(list(limits.values()))).any(axis=2)
    loss = np.where(beyond, loss[:, [spare]] if unlimited.any() else FAILED, loss)
    otherwise = leaf_of(evidence.answers[columns[spare]] if unlimited.any() else None)

    kept = np.argsort((loss - loss.min(axis=1, keepdims=True)).clip(max=0.03).mean(axis=0))
    kept = kept[:_MOST_ANSWERS]

    def leaf(index: int) -> Node:
        column = columns[kept[index]]
        sizes = zip("mnkb", limits[column], strict=True)
        bounds = [(name, 0.0, size + 0.5) for name, size in sizes if size < MAX_DIMENSION]
        return within(bounds, leaf_of(evidence.answers[column]), otherwise)

    cost = (loss[:, kept] * weights[:, None] / weights.sum()).astype(np.float32)
    return _grow(features_of(samples), cost, _MOST_DEPTH, leaf)[1]


def _examples(
    shapes: np.ndarray, counts: np.ndarray, loss: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The shapes to which a tree is fitted, with their weights and the losses to expect."""
    sharp = wasted(loss, _SHARPNESS)
    if len(shapes) > MOST_REGRESSED:
        return shapes, counts, wasted(loss, 1)
    origins = np.arange(max(_SAMPLES // len(shapes), 4) * len(shapes)) % len(shapes)
    strays = np.random.default_rng(0).normal(size=(len(origins), 4)) * _JITTER
    samples = np.clip(np.rint(shapes[origins] * 2**strays), 1, MAX_DIMENSION).astype(np.int64)
    predicted, left_out = predict(shapes, sharp, samples)
    if not _shape_matters(loss, counts, left_out.argmin(axis=1)):
        predicted[:] = np.average(loss, axis=0, weights=counts)
    return samples, counts[origins], predicted


def _shape_matters(loss: np.ndarray, counts: np.ndarray, picks: np.ndarray) -> bool:
    """Whether each shape's pick, made without it, clearly beats the one answer best for all."""
    rows, single = np.arange(len(loss)), int((counts @ loss).argmin())
    saved = loss[:, single] - loss[rows, picks]
    weights = counts / counts.sum()
    mean = weights @ saved
    return bool(mean > np.sqrt(weights**2 @ (saved - mean) ** 2))


def _shortlist(evidence: Evidence, expected: np.ndarray, reach: Shape) -> dict[int, Shape]:
    """The columns that do well for some shape or for all, with the sizes up to which they run."""
    gate = evidence.gate
    tried = np.asarray(evidence.measured.any(axis=0))
    expected = np.where(tried, expected, np.inf)
    overall = np.argsort(evidence.counts @ expected, kind="stable").tolist()
    local = np.argsort(expected, axis=1, kind="stable")[:, :5].ravel().tolist()
    wanted = {*overall[:30], *local}
    limits: dict[int, Shape] = {} if gate.acl.target is None else {ACL: UNLIMITED}
    for column in overall:
        config = evidence.answers[column]
        needed = column in wanted or UNLIMITED not in limits.values()
        if config is not None and tried[column] and needed and (up := gate.limits(config, reach)):
            limits[column] = up
    return limits


class _Split(NamedTuple):
    cost: float
    feature: int
    below: float  # the nearest values on each side
    above: float


def _grow(
    features: np.ndarray, cost: np.ndarray, depth: int, leaf: Callable[[int], Node]
) -> tuple[float, Node]:
    """The cheapest subtree found and its cost. A split is judged by all that grows below it."""
    totals = cost.sum(axis=0)
    stop = float(totals.min())
    if depth and stop - cost.min(axis=1).sum() > _LEAF_PRICE:
        splits = _splits(features, cost)[:_LOOKAHEAD]
        if splits:
            split = min(splits, key=lambda split: _two_levels(features, cost, split))
            left = features[:, split.feature] <= split.below
            (yes_cost, yes), (no_cost, no) = (
                _grow(features[side], cost[side], depth - 1, leaf) for side in (left, ~left)
            )
            if (total := yes_cost + no_cost + _LEAF_PRICE) < stop:
                name = MLGO_FEATURE_NAMES[split.feature]
                return total, at_most(name, split.below, split.above, yes, no)
    return stop, leaf(int(totals.argmin()))


def _two_levels(features: np.ndarray, cost: np.ndarray, split: _Split) -> float:
    left = features[:, split.feature] <= split.below
    total = 0.0
    for side in (left, ~left):
        further = [next_.cost + _LEAF_PRICE for next_ in _splits(features[side], cost[side])]
        total += min([cost[side].sum(axis=0).min(), *further])
    return total


def _splits(features: np.ndarray, cost: np.ndarray) -> list[_Split]:
    """Each feature's cheapest split into two leaves, the cheapest first."""
    splits = []
    for feature, values in enumerate(features.T):
        order = np.argsort(values, kind="stable")
        values = values[order]
        starts = np.flatnonzero(np.diff(values, prepend=-1) > 0)
        if len(starts) > 1:
            starts = starts[:: 1 + len(starts) // 48]
            left = np.add.reduceat(cost[order], starts).cumsum(axis=0)
            totals = left[:-1].min(axis=1) + (left[-1] - left[:-1]).min(axis=1)
            at = starts[1 + totals.argmin()]
            splits.append(_Split(float(totals.min()), feature, values[at - 1], values[at]))
    return sorted(splits)
