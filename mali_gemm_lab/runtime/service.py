"""What a worker process does when asked. It holds one device, and imports no pandas."""

import ctypes
import os
import signal
import sys
import time
from contextlib import suppress

import pyopencl as cl

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.runtime import binaries
from mali_gemm_lab.runtime.bench import Bench
from mali_gemm_lab.runtime.discovery import device, listed_devices
from mali_gemm_lab.runtime.programs import BuildFailed

_PR_SET_PDEATHSIG = 1
_bench: Bench


def serve_only(parent: int) -> None:
    """End with the parent however it ends, even while a kernel hangs, and leave Ctrl-C to it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform in ("linux", "android"):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        os._exit(1)
    # Compilers count their errors on stderr; the row's reason has the whole log.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def open_device(choice: str | int | None) -> tuple[int, DeviceInfo]:
    """Open a device by name or by its place in the list. Gives that place and its facts."""
    global _bench
    _bench = Bench(listed_devices()[choice] if isinstance(choice, int) else device(choice))
    return listed_devices().index(_bench.device), _bench.device.info


def compile_ahead(program: Program) -> float:
    """Leave a program's binary on disk. Gives the seconds taken; a failure is met again later."""
    start = time.perf_counter()
    with suppress(BuildFailed):
        _bench.device.programs.compile(program)
    return time.perf_counter() - start


def build(programs: tuple[Program, ...]) -> float:
    """Load programs, so that building is no part of the launches' time limit."""
    start = time.perf_counter()
    for program in programs:
        with suppress(BuildFailed):
            _bench.device.programs.get(program)
    return time.perf_counter() - start


def load(job: Job) -> None:
    """Make a job's operands and reference answer, likewise."""
    with suppress(cl.Error, MemoryError):
        _bench.load(job)


def run(task: Task) -> list[Result]:
    return _bench.run(task)


def rest() -> None:
    _bench.release()
    binaries.prune()
