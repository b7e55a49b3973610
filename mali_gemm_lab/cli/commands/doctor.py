"""List the devices, what each can do, and why one is missing."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mali_gemm_lab.backends.opencl.drivers import Driver
    from mali_gemm_lab.doctor.checkup import Checkup
    from mali_gemm_lab.processes.python_child import PythonChild

NO_DEVICE = 1
_LONGEST_TIMEOUT_S = 3600


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--timeout",
        type=float,
        default=20,
        metavar="SECONDS",
        help="how long one step may take before a driver counts as hung (default: 20)",
    )
    parser.add_argument(
        "--device",
        metavar="ADDRESS",
        help="examine a phone or a board, and not this machine: adb://, adb://SERIAL or "
        "ssh://user@host",
    )
    parser.add_argument("--remeasure", action="store_true", help="measure the peak speeds again")


_say = partial(print, flush=True)  # a later step may hang


def _show_drivers(limit_s: float) -> list[Driver]:
    from mali_gemm_lab.backends.opencl import drivers as icds

    _say("OpenCL drivers")
    drivers = []
    for place in icds.places():
        _say(f"  searched {place.path} ({place.origin}){place.fault and ': '}{place.fault}")
        for listed in place.drivers:
            driver = icds.tried(listed, limit_s)
            drivers.append(driver)
            entry = driver.entry.rpartition("/")[2]
            _say(f"    {entry}{driver.library and ' -> '}{driver.library}")
            if driver.fault:
                _say(f"      {driver.fault}")
            for platform, names in driver.platforms:
                _say(f"      loads: {platform}, with {', '.join(names) or 'no device'}")
    return drivers


def _show_device(item: Checkup) -> None:
    from mali_gemm_lab.doctor.device_report import rows

    _say(f"\n{item.info.name}")
    for label, text in rows(item):
        _say(f"  {label:19} {' '.join(text.split())[:300]}")


def _show_phones() -> bool:
    """Returns whether any is ready for use."""
    from mali_gemm_lab.backends.remote.phones import phones
    from mali_gemm_lab.core.errors import NoDevice

    _say("\nPhones")
    try:
        listed = phones()
    except NoDevice as error:
        _say(f"  To use a phone, the lab needs adb, but {error}")
        return False
    for phone in listed:
        ready = f"is ready: `mali-gemm-lab doctor --device {phone.address}` examines it"
        _say(f"  {phone.label} {phone.fault or ready}")
    if not listed:
        _say("  adb sees none")
    return any(not phone.fault for phone in listed)


def _show_devices(process: AbstractContextManager[PythonChild], remeasure: bool) -> list[Checkup]:
    from mali_gemm_lab.doctor import checkup
    from mali_gemm_lab.processes.failures import Failed

    found = []
    with process as child:
        try:
            for item in checkup.checkups(child, remeasure):
                found.append(item)
                _show_device(item)
        except Failed as error:
            _say(f"\nListing the devices failed: {error}")
        if any(not item.fault for item in found):
            _say(f"\nDefault: {checkup.default_device(child)}")
    return found


def _show_compiler() -> None:
    from mali_gemm_lab.compiler.mesa.installation import INSTALL_COMMAND, installed

    if found := installed():
        _say(f"\nMesa's Mali compiler: {found.version}, in {found.root}")
    else:
        _say(f"\nMesa's Mali compiler: not installed; it is optional, with `{INSTALL_COMMAND}`")


def run(arguments: Namespace) -> int:
    limit_s = arguments.timeout
    if not 0 < limit_s <= _LONGEST_TIMEOUT_S:
        raise ValueError(f"--timeout {limit_s:g} is out of range: use 1 to {_LONGEST_TIMEOUT_S}")
    try:
        from mali_gemm_lab.backends.opencl import drivers as icds
        from mali_gemm_lab.backends.opencl.pocl.installed_pocl import installed_pocl
        from mali_gemm_lab.doctor import device_nodes
        from mali_gemm_lab.processes.python_child import PythonChild
    except ImportError as error:
        _say(f"No usable device, since pyopencl does not load: {error}")
        _say("Reinstall pyopencl, or install the OpenCL loader (ocl-icd-libopencl1).")
        return NO_DEVICE

    if arguments.device:
        from mali_gemm_lab.core.address import as_address
        from mali_gemm_lab.doctor.checkup import remote_checkup

        address = str(as_address(arguments.device))
        _say(f"Connecting to {address}. The first time takes about a minute.")
        _show_device(remote_checkup(address, limit_s, arguments.remeasure))
        return 0

    drivers, present = _show_drivers(limit_s), device_nodes.gpu_nodes()
    _say("\nDevice nodes" + ("" if present else "\n  no /dev/mali* and no /dev/dri/renderD*"))
    for node in present:
        access = "you may open it" if node.usable else "YOU MAY NOT OPEN IT"
        _say(f"  {node.path}: {node.kernel_driver}, {node.mode}, group {node.group}; {access}")
    _show_compiler()
    has_phone = _show_phones()

    fatal = [driver for driver in drivers if driver.fatal]
    sound = [driver.library for driver in drivers if driver.platforms]
    process = icds.child_with(sound, limit_s) if fatal else PythonChild(limit_s)
    found = _show_devices(process, arguments.remeasure)

    for driver in fatal:
        remedy = f"remove {driver.entry}, or set OCL_ICD_VENDORS to a folder without it"
        if driver.entry.startswith(str(installed_pocl().root)):
            remedy = "`mali-gemm-lab setup` installs it afresh"
        _say(
            f"No device is usable while {driver.library} stops every program that looks for one: "
            f"{remedy}."
        )
    if not any(item.info.is_mali for item in found):
        _say("No Mali was found in this machine." if has_phone else "No Mali was found.")
        for line in device_nodes.advice(present, drivers):
            _say(f"  {line}")
    if all(item.fault for item in found):
        _say("No usable device: install your GPU's OpenCL driver, or run `mali-gemm-lab setup`.")
        return NO_DEVICE
    return NO_DEVICE if fatal else 0
