"""Where the OpenCL loader looks for drivers, and what becomes of each."""

import ctypes
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mali_gemm_lab.backends.opencl.platforms import EMBEDDED, registered_platforms
from mali_gemm_lab.backends.opencl.pocl.installed_pocl import installed_pocl
from mali_gemm_lab.processes.failures import Died, Failed
from mali_gemm_lab.processes.python_child import PythonChild

SYSTEM_FOLDER = "/etc/OpenCL/vendors"
_LOAD_LIMIT_S = 60.0


@dataclass(frozen=True)
class Driver:
    entry: str  # the ICD file, or the variable, that names it
    library: str
    fault: str = ""
    fatal: bool = False  # it crashes or hangs any program that lists devices
    platforms: tuple[tuple[str, tuple[str, ...]], ...] = ()  # each one's name and devices


@dataclass(frozen=True)
class Place:
    path: str
    origin: str  # why the loader looks here
    drivers: tuple[Driver, ...] = ()
    fault: str = ""


def _named_in(file: Path) -> Driver:
    try:
        library = os.fsdecode(file.read_bytes()[:4096]).rstrip("\n")
    except OSError as error:
        return Driver(str(file), "", f"cannot be read: {error.strerror}")
    if not library.strip():
        return Driver(str(file), "", "is empty: write the driver library's path in it")
    if library != library.strip() or not library.isprintable():
        remedy = "keep only the library's path, with no space and a Unix line ending"
        return Driver(str(file), "", f"holds {library[:120]!r}: {remedy}")
    return Driver(str(file), library)


def _folder(path: Path, origin: str) -> Place:
    try:
        files = sorted(file for file in path.iterdir() if file.suffix == ".icd")
    except OSError as error:
        return Place(str(path), origin, fault=str(error.strerror))
    return Place(str(path), origin, tuple(map(_named_in, files)), "" if files else "no .icd file")


def _installed_place() -> Place:
    return _folder(installed_pocl().vendors, "installed by `mali-gemm-lab setup`")


def places() -> Iterator[Place]:
    """The lab's own PoCL, then where ocl-icd, the loader of pyopencl's wheel, searches."""
    if installed_pocl().complete:
        yield _installed_place()
    if names := os.environ.get("OCL_ICD_FILENAMES"):
        listed = tuple(Driver("OCL_ICD_FILENAMES", name) for name in names.split(":") if name)
        yield Place(names, "OCL_ICD_FILENAMES", listed)
    moved, chosen = os.environ.get("OPENCL_VENDOR_PATH"), os.environ.get("OCL_ICD_VENDORS")
    default = Path(moved or SYSTEM_FOLDER)
    if chosen and not os.path.isdir(chosen):  # noqa: PTH112 (Path.is_dir may raise)
        driver = Driver("OCL_ICD_VENDORS", chosen)
        if chosen.endswith(".icd"):
            beside = "/" not in chosen and os.access(default / chosen, os.F_OK)
            driver = _named_in(default / chosen if beside else Path(chosen))
        yield Place(chosen, "OCL_ICD_VENDORS, which is no folder", (driver,))
        return
    origin = "OCL_ICD_VENDORS" if chosen else "OPENCL_VENDOR_PATH" if moved else "the default"
    yield _folder(Path(chosen or default), origin)
    if (embedded := _folder(EMBEDDED, "embedded in pyopencl")).drivers:
        yield embedded


def _point_loader_at(folder: str) -> None:
    os.environ.pop("OCL_ICD_FILENAMES", None)
    os.environ["OCL_ICD_VENDORS"] = os.environ["PYOPENCL_HOME"] = folder


@contextmanager
def child_with(libraries: Sequence[str], limit_s: float) -> Iterator[PythonChild]:
    """A child process whose loader sees these drivers and no others."""
    with tempfile.TemporaryDirectory() as folder:
        for index, library in enumerate(libraries):
            Path(folder, f"{index}.icd").write_bytes(os.fsencode(library) + b"\n")
        with PythonChild(limit_s, partial(_point_loader_at, folder)) as child:
            yield child


def _platforms() -> tuple[tuple[str, tuple[str, ...]], ...]:
    return tuple(
        (platform.name.strip(), tuple(handle.name.strip() for handle in handles))
        for platform, handles in registered_platforms().items()
    )


def _why_no_platform(library: str) -> str:
    """The loader skips a driver in silence; loading it by hand gets the linker's reason."""
    try:
        loaded = ctypes.CDLL(str(EMBEDDED / library) if (EMBEDDED / library).exists() else library)
    except OSError as error:
        return f"does not load: {error}"
    if not any(hasattr(loaded, n) for n in ("clIcdGetPlatformIDsKHR", "clGetPlatformIDs")):
        return "loads, but has no OpenCL in it: install a build that has"
    if not hasattr(loaded, "clIcdGetPlatformIDsKHR"):
        return "loads, but offers no platform and may lack ICD support (clIcdGetPlatformIDsKHR)"
    return "loads, but offers no platform"


def tried(driver: Driver, limit_s: float) -> Driver:
    """Load the driver alone, in a process of its own."""
    if driver.fault:
        return driver
    with child_with([driver.library], limit_s) as child:
        try:
            platforms = child.call(_platforms)
            fault = "" if platforms else child.call(_why_no_platform, driver.library)
        except Failed as error:
            return replace(driver, fault=str(error), fatal=isinstance(error, Died))
    return replace(driver, platforms=platforms, fault=fault)


def installed_pocl_fault() -> str:
    """Why the lab's own PoCL does not load, or nothing."""
    return "".join(tried(driver, _LOAD_LIMIT_S).fault for driver in _installed_place().drivers)
