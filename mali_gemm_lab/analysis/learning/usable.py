"""Which configs a tree may answer with, and for which shapes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import MAX_DIMENSION, Problem
from mali_gemm_lab.families import Family
from mali_gemm_lab.heuristics import decide
from mali_gemm_lab.heuristics.acl.kernel_types import RESHAPED_ONLY_RHS
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.mlgo.kinds import can_name
from mali_gemm_lab.heuristics.trees.whole_configs import clamped_strips, refusals

Shape = tuple[int, ...]  # m, n, k, b
UNLIMITED = (MAX_DIMENSION,) * 4
_ROUND_SIZE = 256
_HUGE = (2**16, 2**16, 2**16, 2**8)
_AWKWARD = ((1, 1, 1, 1), (1, 61, 67, 1), (131, 1, 3, 2), (67, 131, 61, 3), (128, 64, 64, 1))


def nameable(config: Config) -> bool:
    """Whether an MLGO file can make ACL run `config`."""
    return can_name(config) and config.lws is None


def shape_of(problem: Problem) -> Shape:
    return problem.m, problem.n, problem.k, problem.batch


def resized(problem: Problem, shape: Shape) -> Problem:
    m, n, k, batch = shape
    return problem.resized(m=m, n=n, k=k, batch=batch)


@lru_cache(maxsize=4096)
def _acl_config(problem: Problem, acl: TargetRelease) -> Config | None:
    try:
        return decide(problem, acl.target, acl.release).config
    except Unsupported:
        return None


class Gate:
    """Judges configs for one operator and type. With a target, they must suit an MLGO file."""

    def __init__(self, problems: Sequence[Problem], acl: TargetRelease) -> None:
        self.acl = acl
        kinds = {resized(problem, (1, 1, 1, 1)) for problem in problems}
        if problems[0].op == "matmul":
            layouts = list(itertools.product((False, True), repeat=2))
            kinds = {replace(p, adj_lhs=a, adj_rhs=b) for p in kinds for a, b in layouts}
        self._kinds = kinds
        self._probes: dict[Shape, list[Problem]] = {}
        self._limits: dict[tuple[Config, Shape], Shape | None] = {}

    def as_run(self, config: Config, shape: Shape) -> Config:
        """What runs when a leaf holds `config`."""
        if self.acl.target is None:
            return config
        return replace(config, **clamped_strips(config, shape[0], shape[1]))

    def acl_takes(self, family: Family, image: bool, problem: Problem) -> bool:
        """Whether ACL would use such an answer from a file, and not fail on it."""
        if self.acl.target is None:
            return True
        own = _acl_config(problem, self.acl)
        if problem.dtype == "qasymm8_signed":
            return family is type(own)  # the file is asked for its blocks, not for its kernel
        if problem.quantized or family.acl_kernel_type != RESHAPED_ONLY_RHS:
            return True
        # Where the rules prefer MMUL's blocks, ACL fails on this answer.
        if own and (own.uses_mmul or any(own.range_refusals())):
            return False
        # A changing operand may go to the native kernel, which reads these blocks and has no image.
        return problem.rhs_constant or not image

    def runs(self, config: Config, shape: Shape) -> bool:
        if shape not in self._probes:
            self._probes[shape] = [resized(kind, shape) for kind in self._kinds]
        run = self.as_run(config, shape)
        return all(
            self.acl_takes(type(config), False, problem) and not refusals(run, problem)
            for problem in self._probes[shape]
        )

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
