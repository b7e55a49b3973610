"""Unpack Debian's arm64 Mesa and an emulator into the lab's own folder, with no root."""

import shutil
from functools import partial
from pathlib import Path

from mali_gemm_lab.compiler.mesa.installation import Installation, default_place, folder, installed
from mali_gemm_lab.compiler.mesa.process import CompilerProcess, NotStarted
from mali_gemm_lab.core.installing import in_steps, scratch_in
from mali_gemm_lab.core.private_apt import (
    BACKPORTS,
    PrivateApt,
    ReportProgress,
    check_machine,
    command_output,
    find_mirror,
    host_architecture,
)

_NEEDED_BYTES = 900 * 2**20
_FIRST_TARGET = "g610"
_PACKAGES = ("mesa-opencl-icd", "mesa-drm-shim", "python3-minimal", "libpython3-stdlib")
_32_BIT = ("armel", "armhf", "i386")  # Debian's qemu for these runs no 64-bit program


def install(mirror: str | None = None) -> Installation:
    """Keeps an installation that works. A failed or interrupted one leaves nothing behind."""
    if (present := installed()) and _starts(present):
        return present
    check_machine("the compiler", "The recorded figures need neither")
    if (host := host_architecture()) in _32_BIT:
        raise ValueError(
            f"the compiler needs a 64-bit system, and this is {host}: use another machine, "
            "or the recorded figures"
        )
    address = find_mirror(mirror)
    with scratch_in(folder(), "the compiler", _NEEDED_BYTES) as scratch:
        apt, staged = PrivateApt(scratch, address, "arm64"), Installation(scratch / "root")
        in_steps(
            ("Reading Debian's package lists", 15, apt.update),
            ("Downloading Mesa", 40, partial(apt.download, ["-t", BACKPORTS, *_PACKAGES])),
            ("Downloading qemu", 15, partial(_download_emulator, apt)),
            ("Unpacking", 15, partial(_unpack, apt, staged.root)),
            ("Starting the compiler", 15, lambda _: _finish(staged)),
        )
        place = default_place()
        shutil.rmtree(place.root, ignore_errors=True)
        staged.root.rename(place.root)
    return place


def _download_emulator(apt: PrivateApt, report: ReportProgress) -> None:
    apt.run(["download", f"qemu-user:{host_architecture()}"], report)


def _unpack(apt: PrivateApt, root: Path, report: ReportProgress) -> None:
    apt.unpack(root, lambda fraction: report(fraction / 2))
    # The package holds an emulator for each of some thirty processors.
    [emulators] = apt.work.glob("qemu-user_*.deb")
    wanted = 'dpkg --fsys-tarfile "$1" | tar -x -C "$2" ./usr/bin/qemu-aarch64'
    command_output("sh", "-c", wanted, "sh", emulators, root)


def _version(installation: Installation) -> str:
    process = CompilerProcess(installation, _FIRST_TARGET)
    process.close()
    return process.version


def _starts(installation: Installation) -> bool:
    try:
        return _version(installation) == installation.version
    except ValueError:
        return False


def _finish(staged: Installation) -> None:
    try:
        staged.version_file.write_text(_version(staged), encoding="utf-8")
    except NotStarted as error:
        raise ValueError(
            f"{error.fault}, so nothing was installed: if programs may not run from {folder()}, "
            "set MALI_GEMM_LAB_HOME to another disk"
        ) from None
