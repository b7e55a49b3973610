"""Make sure that some device works, by installing a CPU device where none does."""

import os
from collections.abc import Callable
from typing import TypeVar

from mali_gemm_lab.backends.opencl import drivers
from mali_gemm_lab.backends.opencl.pocl.installed_pocl import installed_pocl
from mali_gemm_lab.backends.opencl.pocl.installer import install_pocl
from mali_gemm_lab.core import progress
from mali_gemm_lab.core.errors import MachineFault, NoDevice, NoWorkingDevice
from mali_gemm_lab.core.file_locks import locked
from mali_gemm_lab.core.resources import HOME_VARIABLE

SETUP_COMMAND = "mali-gemm-lab setup"
AUTOMATIC_VARIABLE = "MALI_GEMM_LAB_AUTO_SETUP"
_OTHER_REMEDIES = (
    "You can also install your GPU's OpenCL driver, or your distribution's PoCL (pocl-opencl-icd "
    "on Debian and Ubuntu). `mali-gemm-lab doctor` tells more."
)

_Found = TypeVar("_Found")
Tell = Callable[[str], object]


def install_unless(needless: Callable[[], bool], tell: Tell) -> None:
    """One process installs at a time, and `needless` is asked once it is this one's turn."""
    pocl = installed_pocl()
    waiting = "Another process is installing the CPU device. Waiting for it to finish."
    try:
        with locked(pocl.root.with_suffix(".lock"), lambda: tell(waiting)):
            if not needless():
                install_pocl(pocl, tell)
    except MachineFault:
        raise
    except OSError as error:
        raise NoDevice(
            f"a CPU device cannot be installed in {pocl.root.parent} ({error.strerror}): "
            f"set {HOME_VARIABLE} to a folder that you may write. {_OTHER_REMEDIES}"
        ) from None
    except NoDevice as error:
        raise NoDevice(
            f"{error}. If this machine is offline, connect it and run `{SETUP_COMMAND}`. "
            f"{_OTHER_REMEDIES}"
        ) from None


def installation_failed(cause: object) -> NoDevice:
    """The error for a PoCL that is installed and does not work."""
    pocl = installed_pocl()
    fault = drivers.installed_pocl_fault()
    remedy = f"`{SETUP_COMMAND}` installs it afresh."
    if "GLIBCXX" in fault:
        newer = pocl.root / "lib" / "libstdc++.so.6"
        remedy = f"This system's C++ library is too old for it: set LD_PRELOAD={newer}."
    return NoDevice(
        f"the PoCL in {pocl.root} does not work ({fault or cause}). {remedy} {_OTHER_REMEDIES}"
    )


def with_automatic_setup(find: Callable[[], _Found], tell: Tell = progress.tell) -> _Found:
    """If `find` raises NoWorkingDevice, install a CPU device and call it again."""
    try:
        return find()
    except NoWorkingDevice as error:
        cause = str(error)
    if not installed_pocl().complete:
        if os.environ.get(AUTOMATIC_VARIABLE, "").strip().lower() in ("0", "no", "off", "false"):
            raise NoDevice(f"{cause}. `{SETUP_COMMAND}` installs a CPU device. {_OTHER_REMEDIES}")
        tell(
            f"No OpenCL device works here: {cause}. The lab will install a CPU device, once. "
            f"To turn this off, set {AUTOMATIC_VARIABLE}=0."
        )
        try:
            install_unless(lambda: installed_pocl().complete, tell)
        except NoDevice as error:
            raise NoDevice(f"{cause}, and {error}") from None
    try:
        return find()
    except NoWorkingDevice as error:
        raise installation_failed(error) from None
