"""Run a device's self-test in a child process, and remember the outcome."""

import hashlib
import platform
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mali_gemm_lab.backends.opencl.build_folder import check_room_to_build
from mali_gemm_lab.backends.self_test_case import KERNEL_FILE
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.families.support.source import kernel_source
from mali_gemm_lab.processes.failures import Crashed, Failed
from mali_gemm_lab.processes.python_child import PythonChild

LIMIT_S = 100.0
_PASSED = "passed"
_CPU_MODEL = re.compile(r"^(?:vendor_id|cpu family|model|flags|Features|CPU part)\s*:.*", re.M)


def _record(info: DeviceInfo) -> Path:
    """A home folder may move to another machine, and virtual CPUs often share a name."""
    facts = (info.name, info.driver, info.vector_width, sorted(info.extensions))
    machine = [platform.machine(), str(shutil.which("ld"))]
    with suppress(OSError):
        machine += sorted(set(_CPU_MODEL.findall(Path("/proc/cpuinfo").read_text())))
    key = repr((facts, machine, kernel_source(KERNEL_FILE)))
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
