"""What a worker process does when asked. It holds one device, and imports no pandas."""

import time
from contextlib import suppress
from functools import cache

from mali_gemm_lab.backends.opencl import binary_cache, self_test
from mali_gemm_lab.backends.opencl.discovery import Device, listed_devices, working_device
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.measuring.bench import Bench
from mali_gemm_lab.measuring.executor import BuildFailed, DriverError

_device: Device
_bench: Bench


def _working(place: int, expected: DeviceInfo | None) -> Device:
    """A crash can take a GPU off the list, and the CPU in its place must not measure for it."""
    found = next(iter(listed_devices()[place:]), None)
    if not found or (expected and (found.name, found.driver) != (expected.name, expected.driver)):
        cause = "is no longer listed, or has another driver"
    elif found.fault:
        cause = found.fault
    else:
        return found
    raise NoDevice(
        f"{expected.name if expected else 'the device'} {cause}. The results so far are in the "
        "store: restart the board if need be, and run the same command again"
    )


def open_device(choice: str | int | None, expected: DeviceInfo | None) -> tuple[int, DeviceInfo]:
    """Open a device by name or by its place in the list. Gives that place and its facts."""
    global _device, _bench
    _device = _working(choice, expected) if isinstance(choice, int) else working_device(choice)
    _bench = Bench(_device.executor())
    return listed_devices().index(_device), _device.info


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
    if fault := self_test.run_here(_device.queue, _device.programs, rebuild=True):
        self_test.forget(_device.info)
        raise NoDevice(
            f"{_device.name} {fault}, so its driver is damaged. Reinstall that or, for the lab's "
            "own CPU device, run `mali-gemm-lab setup`"
        )


def rest() -> None:
    _bench.release()
    binary_cache.prune()
