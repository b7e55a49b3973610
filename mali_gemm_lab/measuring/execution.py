"""A plan that is built and has its buffers in place, ready to be launched and timed."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Launch, Phase, Plan, Sizes
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.measuring.executor import Executor, Pending
from mali_gemm_lab.measuring.workspace import Workspace


class BadTimer(RuntimeError):
    """The driver's profiling times cannot be true."""


def work_sizes(launch: Launch, device: DeviceInfo, group_limit: int) -> tuple[Sizes, Sizes]:
    """Return the global and local size that ACL would pass for this launch."""
    sizes, local = launch.global_size, launch.local_size
    if local == DRIVERS_CHOICE:
        return sizes, local
    fits = math.prod(local) <= group_limit and all(
        side <= limit for side, limit in zip(local, device.max_work_item_sizes, strict=False)
    )
    if launch.needs_local_size and not fits:
        reason = f"work-groups of {local} exceed this kernel's limit of {group_limit} work-items"
        raise ConfigRefused(f"{reason}: use smaller ones", [f"{reason}: use smaller ones"])
    if not launch.needs_local_size:
        if not fits or any(side > size for side, size in zip(local, sizes, strict=True)):
            return sizes, DRIVERS_CHOICE
        if device.non_uniform_groups:
            return sizes, local
    x, y, z = map(round_up, sizes, local)
    return (x, y, z), local


def fitted(plan: Plan, device: DeviceInfo, group_limits: Sequence[int]) -> Plan:
    """The plan with the work sizes that ACL would pass for each of its launches."""
    launches = []
    for launch, limit in zip(plan.launches, group_limits, strict=True):
        sizes, local = work_sizes(launch, device, limit)
        launches.append(replace(launch, global_size=sizes, local_size=local))
    return replace(plan, launches=tuple(launches))


class Execution:
    """`plan` is the given plan with its work sizes fitted to the device."""

    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self._workspace, self.executor = workspace, workspace.executor
        start = time.perf_counter()
        group_limits = self.executor.build(plan)
        self.build_s = time.perf_counter() - start
        self.plan = fitted(plan, self.executor.info, group_limits)
        workspace.set_up(plan)

    def set_up_again(self, warm: bool) -> None:
        """Take the buffers back from another plan. If `warm`, one call then fills the caches."""
        self._workspace.set_up(self.plan)
        self.launch("prepare")
        if warm:
            self.launch()

    def launch(self, phase: Phase = "run") -> None:
        self.executor.launch(self.plan, phase, 1)

    def start(
        self, phase: Phase = "run", samples: int = 1, calls: int = 1
    ) -> Pending[list[list[float]]]:
        """As `time`, but the caller may ask for more before it waits."""
        start = time.perf_counter()
        pending = self.executor.launch(self.plan, phase, samples * calls)

        def times() -> list[list[float]]:
            durations, wall_us = pending(), (time.perf_counter() - start) * 1e6
            if min(durations, default=0) < 0 or sum(durations) > wall_us:
                reported = f"{sum(durations):.1f} us within {wall_us:.1f} us"
                raise BadTimer(f"the driver reports {reported}")
            launches = len(self.plan.launches_of(phase))
            return np.reshape(durations, (samples, calls, launches)).mean(axis=1).tolist()

        return times

    def time(self, phase: Phase = "run", samples: int = 1, calls: int = 1) -> list[list[float]]:
        """For each sample, return each launch's microseconds as the mean of `calls` calls."""
        return self.start(phase, samples, calls)()

    def result(self) -> np.ndarray:
        return self._workspace.read(self.plan.buffer("dst"))()


def execute(executor: Executor, plan: Plan, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """Run a plan once, and return its result. Cells that no kernel writes are zero."""
    execution = Execution(Workspace(executor, inputs, fill=0), plan)
    execution.launch("prepare")
    execution.launch("run")
    return np.ascontiguousarray(execution.result())
