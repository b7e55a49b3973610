"""Where ACL's choice changes as one size grows, and the shapes that lie on both sides."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics import DecisionMap, decide_many, device_facts
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease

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
    problem: Problem, along: str, target: str, release: str = DEFAULT_RELEASE, **facts: int
) -> list[Problem]:
    """`problem` with `along` from 1 to its own value: both sides of each threshold, and a few
    sizes between. A border that recurs, as at every multiple of 4, is crossed once each way."""
    check_size(along)
    if (largest := getattr(problem, along)) > LONGEST_LINE:
        raise ValueError(f"{along}={largest:,} is past the limit: use {LONGEST_LINE:,} or less")
    line = {along: np.arange(1, largest + 1)}
    choices = decide_many(problem, target, release, None, **line, **facts)  # type: ignore[arg-type]
    first: dict[tuple[int, int], int] = {}
    for at in crossings(choices).tolist():
        first.setdefault((choices.leaf[at], choices.leaf[at + 1]), at + 1)
    sizes = {1, largest, *first.values(), *(size + 1 for size in first.values())}
    for size in (_FILL_STEP**power for power in range(int(math.log(largest, _FILL_STEP)) + 1)):
        if all(max(size / other, other / size) > _NEAR for other in sizes):
            sizes.add(size)
    return [problem.resized(**{along: size}) for size in sorted(sizes)]


def shapes_and_choices(
    problem: Problem, along: str, acl: TargetRelease, device: DeviceInfo
) -> tuple[list[Problem], list[Config]]:
    """The `threshold_shapes` on a device, and ACL's choice on each side of each threshold.

    Timing each of those configs on every shape shows whether a threshold is well placed.
    """
    target = str(acl.target)
    facts = device_facts(device, target, acl.release)
    problems = threshold_shapes(problem, along, target, acl.release, **facts)
    sizes = {along: [getattr(item, along) for item in problems]}
    choices = decide_many(problem, target, acl.release, None, **sizes, **facts)  # type: ignore[arg-type]
    at = crossings(choices)
    beside = choices.index[np.r_[at, at + 1, -1]]
    return problems, [choices.configs[index] for index in dict.fromkeys(beside) if index >= 0]


def longest_line(problems: Iterable[Problem], along: str) -> list[Problem]:
    """The largest group of these problems that differ only in `along`."""
    lines = defaultdict(list)
    for problem in problems:
        lines[problem.resized(**{along: 1})].append(problem)
    return max(lines.values(), key=len)
