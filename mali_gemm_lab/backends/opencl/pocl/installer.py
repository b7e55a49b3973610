"""Install conda-forge's PoCL into a folder, with no root and no conda."""

import asyncio
import os
import platform
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mali_gemm_lab.backends.opencl.platforms import can_load_drivers
from mali_gemm_lab.backends.opencl.pocl.installed_pocl import InstalledPocl
from mali_gemm_lab.core.disk_space import check_disk_space
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.processes.python_child import PythonChild

_POCL = "pocl-cpu 7.*"
# PoCL links each kernel with ld, which a Linux machine with no compiler lacks.
_PACKAGES = {
    ("linux", "x86_64"): (_POCL, "ld_impl_linux-64"),
    ("linux", "aarch64"): (_POCL, "ld_impl_linux-aarch64"),
    ("darwin", "x86_64"): (_POCL,),
    ("darwin", "arm64"): (_POCL,),
}
_NEEDED_BYTES = 700 * 2**20
_INDEX_LIMIT_S, _DOWNLOAD_LIMIT_S = 180.0, 3600.0

_solved: list[Any] = []  # in the child, between its two calls


def _solve(specs: tuple[str, ...], downloads: Path) -> list[tuple[str, int]]:
    import rattler

    gateway, machine = rattler.Gateway(downloads), rattler.VirtualPackage.detect()
    solving = rattler.solve(["conda-forge"], specs, gateway=gateway, virtual_packages=machine)
    _solved[:] = asyncio.run(solving)
    return [(f"{item.name.normalized} {item.version}", item.size or 0) for item in _solved]


def _download(root: Path, downloads: Path) -> None:
    import rattler

    asyncio.run(rattler.install(_solved, root, cache_dir=downloads, show_progress=False))


def _packages() -> tuple[str, ...]:
    specs = _PACKAGES.get((sys.platform, platform.machine()))
    if specs is None:
        raise NoDevice(f"conda-forge has no PoCL for {platform.system()} on {platform.machine()}")
    if not can_load_drivers():
        raise NoDevice(
            "this pyopencl works only with Apple's OpenCL, and conda-forge's pyopencl is needed "
            "for any other driver"
        )
    return specs


def install_pocl(pocl: InstalledPocl, tell: Callable[[str], object]) -> None:
    """Replaces what is there, such as the remains of an interrupted run. Raises NoDevice."""
    specs, downloads = _packages(), pocl.root.with_suffix(".downloads")
    try:
        # In a child, Ctrl-C ends the download, and a notebook's event loop is not in the way.
        with PythonChild(_INDEX_LIMIT_S) as child:
            shutil.rmtree(downloads, ignore_errors=True)
            packages = sorted(child.call(_solve, specs, downloads), key=lambda item: -item[1])
            pocl.remove()
            check_disk_space(pocl.root.parent, _NEEDED_BYTES)
            tell(
                f"Downloading PoCL from conda-forge into {pocl.root}. It is "
                f"{sum(size for _, size in packages) / 1e6:.0f} MB in {len(packages)} packages: "
                f"{', '.join(name for name, _ in packages)}."
            )
            child.call(_download, pocl.root, downloads, limit_s=_DOWNLOAD_LIMIT_S)
    except Failed as error:
        check_disk_space(pocl.root.parent)
        cause = " ".join(str(error).split())[:400]
        raise NoDevice(f"PoCL could not be downloaded from conda-forge ({cause})") from None
    finally:
        shutil.rmtree(downloads, ignore_errors=True)
    os.sync()  # or a power cut could leave the mark on disk without the files
    pocl.mark_complete()
