"""From problems and configs to the kernels that Mesa is asked to build, and for how long."""

from collections.abc import Iterable
from typing import NamedTuple

from mali_gemm_lab import families
from mali_gemm_lab.compiler.builds import Request
from mali_gemm_lab.compiler.targets import as_on_a_board, mock_device
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem

MAX_POINTS = 20_000
_REGISTERS = 64
_USUAL_LIMIT_S, _SHORT_LIMIT_S = 120, 8
_FEW_BUILDS = 8


class PlannedPoint(NamedTuple):
    """A problem and a config, with the build of their multiply kernel or why they have none."""

    problem: Problem
    config: Config
    request: Request | None = None
    refusal: str = ""
    k_step: int = 0
    emulated: str = ""


def plan_points(
    problems: Iterable[Problem], configs: list[Config], target: str
) -> list[PlannedPoint]:
    distinct = list(dict.fromkeys(problems))
    if (count := len(distinct) * len(configs)) > MAX_POINTS:
        raise ValueError(
            f"{count:,} builds exceed the limit of {MAX_POINTS:,}: give fewer shapes or configs"
        )
    return [plan_point(problem, config, target) for problem in distinct for config in configs]


def plan_point(problem: Problem, config: Config, target: str) -> PlannedPoint:
    try:
        plan = families.plan(
            as_on_a_board(config, target), Job.measuring(problem), mock_device(target)
        )
    except ConfigRefused as refusal:
        return PlannedPoint(problem, config, refusal="; ".join(refusal.reasons))
    multiply = next(launch for launch in plan.launches if launch.k_step)
    request = Request(multiply.program, multiply.kernel)
    return PlannedPoint(problem, config, request, "", multiply.k_step, ",".join(plan.emulated))


def requests_of(points: Iterable[PlannedPoint]) -> list[Request]:
    return list(dict.fromkeys(point.request for point in points if point.request))


def time_limits(
    points: Iterable[PlannedPoint], limit_s: float | None = None
) -> dict[Request, float]:
    """Seconds for each build. The slowest comes first, so that no process idles at the end.

    A tile that cannot fit in the registers takes up to a minute only to say how much it spills.
    Unless a limit is given, a call with many builds does not wait for that.
    """
    by_request = {point.request: point for point in points if point.request}
    usual = limit_s or _USUAL_LIMIT_S
    short = _SHORT_LIMIT_S if limit_s is None and len(by_request) > _FEW_BUILDS else usual
    sizes = {request: _registers_for_sums(point) for request, point in by_request.items()}
    return {
        request: short if sizes[request] >= _REGISTERS else usual
        for request in sorted(sizes, key=lambda request: -sizes[request])
    }


def _registers_for_sums(point: PlannedPoint) -> float:
    """At the least: two halves share a register."""
    m0, n0 = (getattr(point.config, name, None) or 1 for name in ("m0", "n0"))
    sums = min(m0, point.problem.m) * n0
    return sums / 2 if point.problem.dtype == "f16" else sums
