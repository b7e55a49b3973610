"""Where ACL's choice changes as one size grows, and the shapes that lie on both sides."""

import math
from dataclasses import replace

import numpy as np

from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics import DecisionMap, decide_many
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE

SIZES = ("m", "n", "k", "batch")
LONGEST_LINE = 2**20
_FILL_STEP = 4
_NEAR = 1.5  # a size within this factor of another adds little to a picture


def check_size(along: str) -> None:
    if along not in SIZES:
        raise unknown_name("size", along, SIZES)


def crossings(choices: DecisionMap) -> np.ndarray:
    """The positions in a line of shapes after which another leaf gives another config.

    Within one leaf, `h0` and `v0` may follow the shape: that is no border.
    """
    return np.flatnonzero((np.diff(choices.leaf) != 0) & (np.diff(choices.index) != 0))


def threshold_shapes(
    problem: Problem, along: str, target: str, release: str = DEFAULT_RELEASE, **device_facts: int
) -> list[Problem]:
    """`problem` with `along` from 1 to its own value: both sides of each threshold, and a few
    sizes between. A border that recurs, as at every multiple of 4, is crossed once each way."""
    check_size(along)
    if (largest := getattr(problem, along)) > LONGEST_LINE:
        raise ValueError(f"{along}={largest:,} is past the limit: use {LONGEST_LINE:,} or less")
    line = {along: np.arange(1, largest + 1)}
    choices = decide_many(problem, target, release, None, **line, **device_facts)  # type: ignore[arg-type]
    first: dict[tuple[int, int], int] = {}
    for at in crossings(choices).tolist():
        first.setdefault((choices.leaf[at], choices.leaf[at + 1]), at + 1)
    sizes = {1, largest, *first.values(), *(size + 1 for size in first.values())}
    for size in (_FILL_STEP**power for power in range(int(math.log(largest, _FILL_STEP)) + 1)):
        if all(max(size / other, other / size) > _NEAR for other in sizes):
            sizes.add(size)
    return [replace(problem, name=None, **{along: size}) for size in sorted(sizes)]  # type: ignore[arg-type]
