"""The one executor that runs every plan."""

import math
import struct
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyopencl as cl

from mali_gemm_lab.backends.opencl.discovery import Device
from mali_gemm_lab.backends.opencl.workspace import Workspace
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Image, Launch, Phase, Plan
from mali_gemm_lab.core.values import round_up

WorkSizes = tuple[tuple[int, ...], tuple[int, ...] | None]


def work_sizes(launch: Launch, device: DeviceInfo, group_limit: int) -> WorkSizes:
    """The global and local size as ACL would pass them; None leaves the choice to the driver."""
    sizes, local = launch.global_size, launch.local_size
    if local == DRIVERS_CHOICE:
        return sizes, None
    fits = math.prod(local) <= group_limit and all(
        side <= limit for side, limit in zip(local, device.max_work_item_sizes, strict=False)
    )
    if launch.needs_local_size and not fits:
        reason = f"work-groups of {local} exceed this kernel's limit of {group_limit} work-items"
        raise ConfigRefused(f"{reason}: use smaller ones", [f"{reason}: use smaller ones"])
    if not launch.needs_local_size:
        if not fits or any(side > size for side, size in zip(local, sizes, strict=True)):
            return sizes, None
        if device.non_uniform_groups:
            return sizes, local
    return tuple(map(round_up, sizes, local)), local


@dataclass(frozen=True)
class _Bound:
    launch: Launch
    kernel: cl.Kernel
    args: tuple[cl.Buffer | cl.Image | bytes, ...]
    sizes: WorkSizes


class Execution:
    """A plan with its programs built and its buffers in place."""

    def __init__(self, workspace: Workspace, plan: Plan) -> None:
        self._workspace, self._plan = workspace, plan
        self.device = device = workspace.device
        start = time.perf_counter()
        programs = {program: device.programs.get(program) for program in plan.programs}
        self.build_s = time.perf_counter() - start
        self._memory = workspace.acquire(plan)
        self._bound = []
        for launch in plan.launches:
            kernel = programs[launch.program].kernel(launch.kernel)
            limit = kernel.get_work_group_info(
                cl.kernel_work_group_info.WORK_GROUP_SIZE, device.handle
            )
            args = tuple(map(self._argument, launch.args))
            self._bound.append(_Bound(launch, kernel, args, work_sizes(launch, device.info, limit)))

    def _argument(self, value: str | Image | int | float) -> cl.Buffer | cl.Image | bytes:
        if isinstance(value, str):
            return self._memory[value]
        if isinstance(value, Image):
            buffer = self._plan.buffer(value.buffer)
            return self._workspace.image(buffer, self._memory[value.buffer])
        return struct.pack("f" if isinstance(value, float) else "i", value)

    def names(self, phase: Phase) -> list[str]:
        return [bound.launch.name for bound in self._bound if bound.launch.phase == phase]

    def launches(self, phase: Phase) -> list[tuple[cl.Kernel, WorkSizes]]:
        """For callers that queue the kernels themselves, after `enqueue` has set the arguments."""
        return [(bound.kernel, bound.sizes) for bound in self._bound if bound.launch.phase == phase]

    def enqueue(self, phase: Phase, calls: int = 1) -> list[cl.Event]:
        """Queue the launches of a phase `calls` times, and return their events in order."""
        queue = self.device.queue
        chosen = [bound for bound in self._bound if bound.launch.phase == phase]
        # Kernel objects are shared between plans, so each holds the arguments of its last user.
        holder: dict[int, _Bound] = {}
        events = []
        for bound in chosen * calls:
            if holder.get(id(bound.kernel)) is not bound:
                holder[id(bound.kernel)] = bound
                for index, value in enumerate(bound.args):
                    bound.kernel.set_arg(index, value)
            events.append(cl.enqueue_nd_range_kernel(queue, bound.kernel, *bound.sizes))
        return events

    def result(self) -> np.ndarray:
        return self._workspace.read(self._plan.buffer("dst"))


def execute(device: Device, plan: Plan, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """Run a plan once. Cells that no kernel writes are zero."""
    execution = Execution(Workspace(device, inputs, fill=0), plan)
    execution.enqueue("prepare")
    execution.enqueue("run")
    return np.ascontiguousarray(execution.result())
