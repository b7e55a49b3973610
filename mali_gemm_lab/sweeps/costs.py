"""Rough costs, for time limits and for the estimate that a sweep starts with."""

from collections.abc import Mapping

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.measuring.stopping_rule import DEADLINE_US
from mali_gemm_lab.sweeps.local.builders import builder_count

BUILD_S = 0.7
_POINT_S = 0.003
_TYPICAL_SAMPLES = 20
_TYPICAL_FLOPS_PER_UNIT = {"cpu": 8e9, "gpu": 25e9, "other": 1e6}
# A 1 x 1 x 1 tile with stand-ins on one small core.
_SLOWEST_FLOPS = 0.1e9
FLUSH_S = 0.05
# For a point's three checks together: on a desktop core, and on a small one with an activation.
_TYPICAL_CHECKS_S_PER_CELL = 2e-8
_SLOWEST_CHECKS_S_PER_CELL = 1e-6


def _result_cells(problem: Problem) -> int:
    return problem.batch * problem.m * problem.n


def checks_s(problem: Problem) -> float:
    return _result_cells(problem) * _TYPICAL_CHECKS_S_PER_CELL


def default_limit_s(problem: Problem, protocol: TimingProtocol) -> float:
    """Long enough for the slowest honest kernel, so that only a hang reaches it."""
    launch_s = problem.flops / _SLOWEST_FLOPS + 0.01 + protocol.cold * 64 * FLUSH_S
    checking_s = _result_cells(problem) * _SLOWEST_CHECKS_S_PER_CELL
    return 10 + ((protocol.samples or 1) + 4) * launch_s + checking_s


def point_s(problem: Problem, device: DeviceInfo, protocol: TimingProtocol) -> float:
    speed = _TYPICAL_FLOPS_PER_UNIT[device.kind] * device.compute_units
    launch_s = problem.flops / speed + protocol.cold * FLUSH_S
    checked_s = _POINT_S + 2 * launch_s + checks_s(problem)
    if protocol.samples:
        return checked_s + protocol.samples * launch_s
    sampling_s = max(3 * launch_s, min(_TYPICAL_SAMPLES * launch_s, DEADLINE_US / 1e6))
    return checked_s + sampling_s


def estimate_s(
    missing: Mapping[Problem, int], builds: int, device: DeviceInfo, protocol: TimingProtocol
) -> float:
    measuring = sum(count * point_s(item, device, protocol) for item, count in missing.items())
    return measuring + builds * BUILD_S / builder_count(device)
