"""The test that a device must pass before the lab uses it, and the memory of its outcome."""

import hashlib
import platform
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyopencl as cl

from mali_gemm_lab.backends.opencl.build_folder import check_room_to_build
from mali_gemm_lab.backends.opencl.program_cache import BuiltProgram, ProgramCache
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.families.support.source import kernel_source
from mali_gemm_lab.measuring.executor import BuildFailed
from mali_gemm_lab.processes.failures import Crashed, Failed
from mali_gemm_lab.processes.python_child import PythonChild

LIMIT_S = 100.0
_KERNEL_FILE = "self_test.cl"
_WIDTHS = (2, 3, 4, 8, 16)
_PASSED = "passed"
_CPU_MODEL = re.compile(r"^(?:vendor_id|cpu family|model|flags|Features|CPU part)\s*:.*", re.M)


def _run(queue: cl.CommandQueue, program: BuiltProgram) -> str:
    rng = np.random.default_rng(0)
    x, y, z = floats = rng.integers(-99, 100, (3, 16)).astype(np.float32)
    octets = rng.integers(0, 256, (2, 16), np.uint8)
    signed, unsigned = octets[0].view(np.int8).astype(int), octets[1].astype(int)
    chosen = np.where(x < z, abs(z), np.maximum(x, y))
    rows = np.array([x * y + z, chosen, signed * unsigned, np.clip(signed + unsigned, 0, 255)])
    expected = np.array([rows * (np.arange(16) < width) for width in _WIDTHS])

    answer = np.zeros(expected.shape, np.float32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffers = [cl.Buffer(queue.context, flags, hostbuf=item) for item in (floats, octets, answer)]
    kernel = program.kernel("self_test")
    kernel.set_args(*buffers)
    cl.enqueue_nd_range_kernel(queue, kernel, (1,), None).wait()
    cl.enqueue_copy(queue, answer, buffers[-1])
    right = (answer == expected).all(axis=(1, 2))
    wrong = ", ".join(str(width) for width, ok in zip(_WIDTHS, right, strict=True) if not ok)
    return wrong and f"computes wrong numbers with vectors of {wrong} elements"


def run_here(queue: cl.CommandQueue, programs: ProgramCache, rebuild: bool) -> str:
    """What the device got wrong, or nothing. Raises cl.Error if the kernel does not run."""
    program = Program(kernel_source(_KERNEL_FILE))
    try:
        built = BuiltProgram(programs.compile(program)) if rebuild else programs.get(program)
        return _run(queue, built)
    except BuildFailed as error:
        return f"cannot build a test kernel ({str(error).strip().splitlines()[0]})"


def _record(info: DeviceInfo) -> Path:
    """A home folder may move to another machine, and virtual CPUs often share a name."""
    facts = (info.name, info.driver, info.vector_width, sorted(info.extensions))
    machine = [platform.machine(), str(shutil.which("ld"))]
    with suppress(OSError):
        machine += sorted(set(_CPU_MODEL.findall(Path("/proc/cpuinfo").read_text())))
    key = repr((facts, machine, kernel_source(_KERNEL_FILE)))
    return home() / "self-tests" / hashlib.sha256(key.encode()).hexdigest()[:16]


def forget(info: DeviceInfo) -> None:
    with suppress(OSError):
        _record(info).unlink()


def remembered_fault(info: DeviceInfo) -> str | None:
    """Empty if the device passed, and None if it has not been tested."""
    with suppress(OSError, UnicodeDecodeError):
        if (text := _record(info).read_text(encoding="utf-8")).endswith("\n"):  # so it is whole
            return text.strip().removeprefix(_PASSED)
    return None


def run_in_child(info: DeviceInfo, test: Callable[[DeviceInfo], str]) -> str:
    """What `test` says in a child process, where a faulty compiler cannot take Python down."""
    record = _record(info)
    try:
        with PythonChild(LIMIT_S) as child:
            fault = child.call(test, info)
    except Failed as error:
        check_room_to_build()
        needs_linker = "PoCL 3" in info.driver and not shutil.which("ld")
        hint = "; it needs the linker ld, which is missing" if needs_linker else ""
        fault = f"cannot run a test kernel ({error}{hint})"
        if not (isinstance(error, Crashed) and info.kind == "cpu"):
            return fault  # it may pass, as when a GPU is being reset, so it is not remembered
    with suppress(OSError):  # a read-only home costs only another test
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(f"{fault or _PASSED}\n", encoding="utf-8")
    return fault
