"""Load the OpenCL platforms: those registered with the system, and the lab's own PoCL."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pyopencl as cl

from mali_gemm_lab.backends.opencl.build_folder import build_folder
from mali_gemm_lab.backends.opencl.pocl.installed_pocl import InstalledPocl, installed_pocl

Platforms = dict[cl.Platform, list[cl.Device]]
# The loader in pyopencl's wheel also looks here, where the embedded PoCL is installed.
EMBEDDED = Path(cl.__file__).parent / ".libs"


def _set_for_libraries(name: str, value: str | None) -> None:
    if value is None:
        os.unsetenv(name)
    else:
        os.putenv(name, value)


@contextmanager
def _drivers_see(**variables: str | None) -> Iterator[None]:
    """Drivers read these as they start. The user's program and its children keep their own."""
    for name, value in variables.items():
        _set_for_libraries(name, value)
    try:
        yield
    finally:
        for name in variables:
            _set_for_libraries(name, os.environ.get(name))


def _devices_of(platform: cl.Platform) -> list[cl.Device]:
    try:
        return platform.get_devices()
    except cl.Error:
        return []


@cache
def registered_platforms() -> Platforms:
    with _drivers_see(POCL_CACHE_DIR=build_folder()):
        try:
            return {platform: _devices_of(platform) for platform in cl.get_platforms()}
        except cl.Error:
            return {}


def can_load_drivers() -> bool:
    """pyopencl's wheel for macOS is tied to Apple's OpenCL, which takes no other driver."""
    return b"OpenCL.framework/Versions" not in Path(cl._cl.__file__).read_bytes()


@cache
def _load(pocl: InstalledPocl) -> Platforms:
    """pyopencl's loader looks for drivers only once, perhaps before this one was installed.

    So the loader that came with it starts it. Any loader can then pass calls to its objects.
    """
    registered_platforms()  # or pyopencl's loader would start below, and miss the system's drivers
    found = ctypes.c_void_p()
    only_this = {"OCL_ICD_VENDORS": str(pocl.vendors), "OCL_ICD_FILENAMES": None}
    with _drivers_see(POCL_CACHE_DIR=build_folder(), **only_this):
        try:
            ctypes.CDLL(str(pocl.loader)).clGetPlatformIDs(1, ctypes.byref(found), None)
        except OSError:
            return {}
        if not found.value:
            return {}
        platform = cl.Platform.from_int_ptr(found.value)
        return {platform: _devices_of(platform)}


def installed_platforms() -> Platforms:
    pocl = installed_pocl()
    return _load(pocl) if pocl.complete else {}


def loader_for(platform: cl.Platform) -> tuple[Path, dict[str, str]]:
    """The OpenCL library through which another program finds this platform, and its variables."""
    variables = {"POCL_CACHE_DIR": str(build_folder())}
    if platform in installed_platforms():
        pocl = installed_pocl()
        return pocl.loader, variables | {"OCL_ICD_VENDORS": str(pocl.vendors)}
    # pyopencl's wheel brings a loader under a name of its own, so find it by a function's address.
    function = ctypes.CDLL(cl._cl.__file__).clGetPlatformIDs
    found = (ctypes.c_char_p * 4)()  # a Dl_info, whose first field is the file
    ctypes.CDLL(None).dladdr(ctypes.cast(function, ctypes.c_void_p), found)
    return Path(os.fsdecode(found[0] or b"")), variables
