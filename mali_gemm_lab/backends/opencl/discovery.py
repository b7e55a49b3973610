"""Find the OpenCL devices that work, and choose among them."""

import os
from collections.abc import Sequence
from functools import cache, cached_property

import pyopencl as cl

from mali_gemm_lab.backends.choosing import matching, rank
from mali_gemm_lab.backends.opencl import self_test
from mali_gemm_lab.backends.opencl.describe import describe
from mali_gemm_lab.backends.opencl.executor import OpenCLExecutor
from mali_gemm_lab.backends.opencl.platforms import installed_platforms, registered_platforms
from mali_gemm_lab.backends.opencl.pocl.setup import SETUP_COMMAND, with_automatic_setup
from mali_gemm_lab.backends.opencl.program_cache import ProgramCache
from mali_gemm_lab.backends.self_test_case import fault_of
from mali_gemm_lab.core.address import is_address
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice, NoWorkingDevice
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.measuring.executor import DriverError, KernelLimits

DEVICE_VARIABLE = "MALI_GEMM_LAB_DEVICE"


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

    def executor(self) -> OpenCLExecutor:
        """Return a new executor. Its memory on the device is freed when it is dropped."""
        return OpenCLExecutor(self)

    def kernel_limits(self, program: Program, kernel: str) -> KernelLimits:
        built, facts = self.programs.get(program).kernel(kernel), cl.kernel_work_group_info
        largest = built.get_work_group_info(facts.WORK_GROUP_SIZE, self.handle)
        return KernelLimits(largest, built.get_work_group_info(facts.PRIVATE_MEM_SIZE, self.handle))

    @cached_property
    def fault(self) -> str:
        """How the device fails the self-test, or nothing. Drivers list devices that fail."""
        fault = self_test.remembered_fault(self.info)
        self._failed_earlier = bool(fault)
        if fault is None:
            fault = self_test.run_in_child(self.info, _test_afresh)
        if fault:
            return fault
        try:
            # A GPU that passed last week may have stopped working since.
            return fault_of(self.executor())
        except (cl.Error, DriverError, MemoryError) as error:
            return f"cannot run a test kernel ({error})"

    def passes_at_second_try(self) -> bool:
        """A remembered failure may have had a passing cause, such as a limit on memory."""
        if self.fault and self._failed_earlier:
            self_test.forget(self.info)
            del self.fault
        return not self.fault

    def __repr__(self) -> str:
        return f"<{self.name} on {self.platform}>"


def _test_afresh(info: DeviceInfo) -> str:
    alike = [item for item in listed_devices() if item.driver == info.driver]
    if not alike:
        raise LookupError("a new process does not list this device")
    # The child of an emulated process may run natively, and PoCL then gives the CPU another name.
    found = max(alike, key=lambda item: item.name == info.name)
    return fault_of(found.executor(), found.programs.renew)


_device_of = cache(Device)


def listed_devices() -> tuple[Device, ...]:
    """Every device that a driver lists, working or not: Malis, other GPUs, then CPUs."""
    # The lab installs a PoCL only where it is wanted, so that one leads the CPUs.
    platforms = installed_platforms() | registered_platforms()
    found = [_device_of(handle) for handles in platforms.values() for handle in handles]
    return tuple(sorted(found, key=lambda item: rank(item.info)))


def devices() -> list[Device]:
    """List the OpenCL devices that pass the self-test: Malis, then other GPUs, then CPUs."""
    return [item for item in listed_devices() if not item.fault]


def _matching(name: str) -> list[Device]:
    matches = matching(name, [item.info for item in listed_devices()])
    return [item for item in listed_devices() if item.info in matches]


def first_working(candidates: Sequence[Device]) -> Device:
    """Raises NoWorkingDevice with each one's fault."""
    for works in (lambda item: not item.fault, Device.passes_at_second_try):
        if found := next(filter(works, candidates), None):
            return found
    faults = "; ".join(f"{item.name} {item.fault}" for item in candidates)
    raise NoWorkingDevice(faults or "no OpenCL device was found")


def working_device(name: str | Device | None = None) -> Device:
    """As `device`, but it installs nothing."""
    if not (name := name or os.environ.get(DEVICE_VARIABLE)) or is_address(name):
        return first_working(listed_devices())
    candidates = [name] if isinstance(name, Device) else _matching(str(name))
    if listed_devices() and not candidates:
        present = ", ".join(f"{item.name} on {item.platform}" for item in listed_devices())
        raise NoDevice(
            f"no OpenCL device matches {name!r}; these are present: {present}. "
            "`mali-gemm-lab doctor` tells more."
        )
    try:
        return first_working(candidates)
    except NoWorkingDevice as error:
        raise NoDevice(
            f"{error}. `{SETUP_COMMAND} --force` installs a current CPU device, and "
            "`mali-gemm-lab doctor` tells more."
        ) from None


def device(name: str | Device | None = None) -> Device:
    """A working device of this machine. If none is named and none works, install one first."""
    return with_automatic_setup(lambda: working_device(name))
