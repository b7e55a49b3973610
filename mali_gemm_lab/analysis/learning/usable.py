"""Which configs a tree may answer with, and for which shapes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.plan import Sizes
from mali_gemm_lab.core.problem import MAX_DIMENSION, Problem
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.mlgo.kinds import can_name
from mali_gemm_lab.heuristics.mlgo.obstacles import kernel_obstacle
from mali_gemm_lab.heuristics.trees.whole_configs import clamped_strips, refusals

Shape = tuple[int, ...]  # m, n, k, b
SIZES = ["m", "n", "k", "batch"]
UNLIMITED = (MAX_DIMENSION,) * 4
_ROUND_SIZE = 256
_HUGE = (2**16, 2**16, 2**16, 2**8)
_AWKWARD = ((1, 1, 1, 1), (1, 61, 67, 1), (131, 1, 3, 2), (67, 131, 61, 3), (128, 64, 64, 1))


def as_named(config: Config, lws: Sizes | None) -> Config | None:
    """What an MLGO file must name to make ACL run `config`, if ACL launches it with `lws`."""
    named = replace(config, lws=None)
    return named if can_name(named) and config.lws == lws else None


def shape_of(problem: Problem) -> Shape:
    return problem.m, problem.n, problem.k, problem.batch


def resized(problem: Problem, shape: Shape) -> Problem:
    m, n, k, batch = shape
    return problem.resized(m=m, n=n, k=k, batch=batch)


class Gate:
    """Judges configs for one operator and type. With a target, they must suit an MLGO file."""

    def __init__(self, problems: Sequence[Problem], acl: TargetRelease) -> None:
        self.acl = acl
        kinds = {resized(problem, (1, 1, 1, 1)) for problem in problems}
        if problems[0].op == "matmul":
            layouts = list(itertools.product((False, True), repeat=2))
            kinds = {replace(p, adj_lhs=a, adj_rhs=b) for p in kinds for a, b in layouts}
        self._kinds = kinds
        self._runs: dict[tuple[Config, Shape], bool] = {}
        self._limits: dict[tuple[Config, Shape], Shape | None] = {}

    def as_run(self, config: Config, shape: Shape) -> Config:
        """What runs when a leaf holds `config`."""
        if self.acl.target is None:
            return config
        return replace(config, **clamped_strips(config, shape[0], shape[1]))

    def acl_takes(self, config: Config, problem: Problem) -> bool:
        """Whether ACL would use such an answer from a file, and not fail on it."""
        image = getattr(config, "rhs_image", False)
        return self.acl.target is None or not kernel_obstacle(
            type(config), image, problem, self.acl
        )

    def runs(self, config: Config, shape: Shape) -> bool:
        if (config, shape) not in self._runs:
            run = self.as_run(config, shape)
            # The kinds come from other shapes, whose changing operand is no concern of this one.
            self._runs[config, shape] = all(
                self.acl_takes(config, replace(problem, rhs_constant=True))
                and not refusals(run, problem)
                for problem in (resized(kind, shape) for kind in self._kinds)
            )
        return self._runs[config, shape]

    def limits(self, config: Config, wanted: Shape) -> Shape | None:
        """Sizes up to which `config` runs every shape, as near `wanted` as may be.

        It is None for a config that refuses some small shapes too, such as one that needs K to be
        a multiple of 4. A shape that is refused as too large is assumed to stay so as it grows.
        """
        if (config, wanted) not in self._limits:
            corners = itertools.chain(
                [UNLIMITED, tuple(map(max, _HUGE, wanted))], _shrinking(wanted)
            )
            found = None
            if all(self.runs(config, shape) for shape in _AWKWARD):
                found = next((c for c in corners if self._runs_below(config, c)), None)
            self._limits[config, wanted] = found
        return self._limits[config, wanted]

    def _runs_below(self, config: Config, corner: Shape) -> bool:
        rounded = tuple(size - size % _ROUND_SIZE or size for size in corner)
        return self.runs(config, corner) and self.runs(config, rounded)


def _shrinking(corner: Shape) -> Iterator[Shape]:
    """`corner`, then with less and less of K, of the batch, or of N."""
    yield corner
    for axis in (2, 3, 1):
        for halvings in range(1, corner[axis].bit_length()):
            yield (*corner[:axis], corner[axis] >> halvings, *corner[axis + 1 :])
