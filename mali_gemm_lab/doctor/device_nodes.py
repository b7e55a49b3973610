"""A Mali's device nodes, and whether they suit the OpenCL drivers that are installed."""

import grp
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mali_gemm_lab.backends.opencl.drivers import SYSTEM_FOLDER, Driver

ARM = "mali_kbase"
_MESA = ("panfrost", "panthor")
_LIBRARY_PATTERNS = ("usr/lib*/libmali*.so*", "usr/lib/*/libmali*.so*", "usr/lib*/libMali*.so*")


@dataclass(frozen=True)
class Node:
    path: str
    kernel_driver: str
    mode: str
    group: str
    usable: bool  # this user may read and write it


def _node(path: Path, kernel_driver: str) -> Node:
    status = path.stat()
    try:
        group = grp.getgrgid(status.st_gid).gr_name
    except KeyError:
        group = str(status.st_gid)
    usable = os.access(path, os.R_OK | os.W_OK)
    return Node(str(path), kernel_driver, stat.filemode(status.st_mode), group, usable)


def gpu_nodes(root: Path = Path("/")) -> list[Node]:
    drivers = dict.fromkeys(sorted(root.glob("dev/mali*")), ARM)
    for path in sorted(root.glob("dev/dri/renderD*")):
        link = root / "sys/class/drm" / path.name / "device/driver"
        drivers[path] = link.resolve().name if os.access(link, os.F_OK) else "unknown"
    return [_node(path, name) for path, name in drivers.items() if os.access(path, os.F_OK)]


def _is(driver: Driver, word: str) -> bool:
    names = (Path(driver.library).name, *(name for name, _ in driver.platforms))
    return word in " ".join(names).lower()


def advice(
    nodes: Sequence[Node], drivers: Sequence[Driver], root: Path = Path("/")
) -> Iterator[str]:
    """What to do when no Mali is listed. Nothing where there is no sign of one."""
    kernel = {node.kernel_driver for node in nodes}
    mesa = next((name for name in _MESA if name in kernel), None)
    arms = [driver for driver in drivers if _is(driver, "mali") or _is(driver, "arm platform")]
    locked = [node for node in nodes if node.kernel_driver in (ARM, *_MESA) and not node.usable]
    for node in locked:
        remedy = f"run `sudo usermod -aG {node.group} $USER` and log in again"
        if node.group == "root" or node.mode[4:6] != "rw":
            remedy = 'add a udev rule that gives it GROUP="video", MODE="0660", and join that group'
        yield f"You may not open {node.path}: {remedy}."
    if "lima" in kernel:
        yield "The kernel's driver is lima: a Mali-400 or Mali-450 has no OpenCL."
    if ARM in kernel and not arms:
        found = sorted(str(path) for pattern in _LIBRARY_PATTERNS for path in root.glob(pattern))
        step = f"write {found[0]}" if found else "install your board's libmali, and write its path"
        yield (
            "The kernel has Arm's driver, which Mesa cannot use, and Arm's OpenCL library is not "
            f"registered: {step} into {SYSTEM_FOLDER}/mali.icd."
        )
    elif ARM in kernel and not any(item.platforms or "no platform" in item.fault for item in arms):
        yield "The kernel has Arm's driver, but Arm's library is unusable, for the reason above."
    elif ARM in kernel and not locked:
        yield (
            "Arm's library finds no GPU: it must be the build for this GPU and for the version of "
            "the kernel's driver. See `sudo dmesg | grep -i mali`."
        )
    elif mesa and ARM not in kernel:
        if arms:
            yield (
                f"The kernel's driver is Mesa's {mesa}, and Arm's library works only with Arm's "
                "(/dev/mali0): boot your board vendor's kernel, or use Mesa's Rusticl."
            )
        if not any(_is(driver, "rusticl") for driver in drivers):
            yield f"For OpenCL on {mesa}, install mesa-opencl-icd and set RUSTICL_ENABLE=panfrost."
        elif "panfrost" not in os.environ.get("RUSTICL_ENABLE", ""):
            yield "Mesa's Rusticl may hide a Mali until you set RUSTICL_ENABLE=panfrost."
        elif not locked:
            yield "Rusticl does not list this Mali: it may need a newer Mesa."
    elif arms and ARM not in kernel:
        yield (
            "Arm's library is registered but there is no /dev/mali0: load Arm's kernel driver or, "
            "for a container, pass --device /dev/mali0."
        )
