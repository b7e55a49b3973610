"""What a worker process does when asked. It holds one device, and imports no pandas."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from mali_gemm_lab.backends import binary_cache
from mali_gemm_lab.backends.devices import Device
from mali_gemm_lab.backends.opencl import self_test
from mali_gemm_lab.backends.opencl.discovery import listed_devices, working_device
from mali_gemm_lab.backends.remote.device import RemoteDevice, remote_device
from mali_gemm_lab.backends.self_test_case import fault_of
from mali_gemm_lab.core.address import is_address
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.measuring.bench import Bench
from mali_gemm_lab.measuring.executor import BuildFailed, DriverError

_Answer = TypeVar("_Answer")
_device: Device
_bench: Bench


def _working(place: int | str, expected: DeviceInfo | None) -> Device:
    """A crash can take a GPU off the list, and the CPU in its place must not measure for it."""
    found = (
        remote_device(place)
        if isinstance(place, str)
        else next(iter(listed_devices()[place:]), None)
    )
    if not found or (expected and (found.name, found.driver) != (expected.name, expected.driver)):
        cause = "is no longer listed, or has another driver"
    elif not isinstance(found, RemoteDevice) and found.fault:
        cause = found.fault
    else:
        return found
    raise NoDevice(
        f"{expected.name if expected else 'the device'} {cause}. The results so far are in the "
        "store: restart the board if need be, and run the same command again"
    )


def open_device(
    choice: str | int | None, expected: DeviceInfo | None
) -> tuple[int | str, DeviceInfo]:
    """Open a device by name or by its place: an address, or its number in this machine's list.

    Gives that place and its facts.
    """
    global _device, _bench
    if isinstance(choice, int) or (choice and is_address(choice)):
        _device = _working(choice, expected)
    else:
        _device = working_device(choice)
    _bench = Bench(_device.executor())
    if isinstance(_device, RemoteDevice):
        return _device.address, _device.info
    return listed_devices().index(_device), _device.info


def timed_by_agent(limit_s: float, function: Callable[..., _Answer], *args: Any) -> _Answer:
    """Only the agent's time counts, so that a slow or broken link is never taken for a hang."""
    assert isinstance(_device, RemoteDevice)
    _device.limit_work(limit_s)
    return function(*args)


def ping() -> None:
    """Raises Unreachable if a remote device's agent is gone."""
    if isinstance(_device, RemoteDevice):
        _device.ping()


def compile_ahead(program: Program) -> float:
    """Leave a program's binary on disk. Gives the seconds taken; a failure is met again later."""
    start = time.perf_counter()
    with suppress(BuildFailed):
        _device.programs.compile(program)
    return time.perf_counter() - start


def build(programs: tuple[Program, ...]) -> float:
    """Load programs, so that building is no part of the launches' time limit."""
    start = time.perf_counter()
    for program in programs:
        with suppress(BuildFailed):
            _device.programs.get(program)
    return time.perf_counter() - start


def load(job: Job, cold: bool) -> None:
    """Make a job's operands and reference answer, outside the launches' time limit too."""
    # Other failures are met again in `run`, where they become the row's status.
    with suppress(DriverError, BuildFailed), _bench.blaming_the_machine_for_memory(job):
        _bench.load(job)
        if cold:
            _bench.flusher.flush()


def run(task: Task) -> list[Result]:
    results = _bench.run(task)
    if results[0].status == "build_failed":
        _require_a_sound_compiler()
    return results


@cache
def _require_a_sound_compiler() -> None:
    """A driver with files missing may still run cached binaries, and then builds nothing."""
    if fault := fault_of(_device.executor(), _device.programs.renew):
        self_test.forget(_device.info)
        raise NoDevice(
            f"{_device.name} {fault}, so its driver is damaged. Reinstall that or, for the lab's "
            "own CPU device, run `mali-gemm-lab setup`"
        )


def rest() -> None:
    _bench.release()
    binary_cache.prune()
