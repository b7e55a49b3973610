"""Find the OpenCL devices that work, and choose among them."""

import os
from functools import cache, cached_property

import numpy as np
import pyopencl as cl

from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.runtime.describe import describe
from mali_gemm_lab.runtime.programs import BuildFailed, ProgramCache

DEVICE_VARIABLE = "MALI_GEMM_LAB_DEVICE"

_PROBE = Program("kernel void probe(global int *out) { out[get_global_id(0)] = get_global_id(0); }")


class Device:
    """An OpenCL device. `name` and `driver` are those of the results frame."""

    def __init__(self, handle: cl.Device) -> None:
        self.handle = handle
        self.info = describe(handle)
        self.name, self.platform, self.driver = self.info.name, self.info.platform, self.info.driver

    @cached_property
    def context(self) -> cl.Context:
        return cl.Context([self.handle])

    @cached_property
    def queue(self) -> cl.CommandQueue:
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        return cl.CommandQueue(self.context, properties=profiling)

    @cached_property
    def programs(self) -> ProgramCache:
        return ProgramCache(self.context, self.info)

    @cached_property
    def fault(self) -> str:
        """Why a small kernel does not run here, or nothing. Drivers list devices that fail."""
        answer = np.full(4, -1, np.int32)
        try:
            out = cl.Buffer(self.context, cl.mem_flags.WRITE_ONLY, answer.nbytes)
            kernel = self.programs.get(_PROBE).kernel("probe")
            kernel.set_arg(0, out)
            cl.enqueue_nd_range_kernel(self.queue, kernel, answer.shape, None)
            cl.enqueue_copy(self.queue, answer, out)
        except (cl.Error, BuildFailed) as error:
            return str(error)
        return "" if answer.tolist() == [0, 1, 2, 3] else "a small kernel gave a wrong answer"

    def __repr__(self) -> str:
        return f"<{self.name} on {self.platform}>"


def _devices_of(platform: cl.Platform) -> list[cl.Device]:
    try:
        return platform.get_devices()
    except cl.Error:
        return []


@cache
def platforms() -> tuple[cl.Platform, ...]:
    try:
        return tuple(cl.get_platforms())
    except cl.Error:
        return ()


@cache
def listed_devices() -> tuple[Device, ...]:
    """Every device that a driver lists, working or not: Malis, other GPUs, then CPUs."""
    found = [Device(handle) for platform in platforms() for handle in _devices_of(platform)]
    ranks = {"gpu": 0, "cpu": 1, "other": 2}
    return tuple(sorted(found, key=lambda item: (not item.info.is_mali, ranks[item.info.kind])))


def devices() -> list[Device]:
    """The devices on which a small kernel runs, the best first."""
    return [item for item in listed_devices() if not item.fault]


def _matching(name: str) -> list[Device]:
    wanted = name.strip().casefold()
    listed = listed_devices()
    return (
        [item for item in listed if wanted in item.platform.casefold()]
        or [item for item in listed if wanted in item.name.casefold()]
        # PoCL's platform spells its name out, and is known by the short one in its version.
        or [item for item in listed if wanted in item.driver.casefold()]
    )


def device(name: str | Device | None = None) -> Device:
    """The best device, or the best whose platform or own name contains `name`."""
    if isinstance(name, Device):
        return name
    name = str(name or os.environ.get(DEVICE_VARIABLE, ""))
    candidates = _matching(name)
    for candidate in candidates:
        if not candidate.fault:
            return candidate
    if candidates:
        cause = "; ".join(f"{item.name} runs no kernel: {item.fault}" for item in candidates)
    elif listed_devices():
        present = ", ".join(f"{item.name} on {item.platform}" for item in listed_devices())
        cause = f"no OpenCL device matches {name!r}; these are present: {present}"
    else:
        cause = "no OpenCL device was found; install your GPU's driver, or pocl-opencl-icd"
    raise NoDevice(f"{cause}. `mali-gemm-lab doctor` tells more.")
