"""Unpack Debian's arm64 Mesa and an emulator into the lab's own folder, with no root."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mali_gemm_lab.compiler.mesa.apt import Apt, ReportProgress, check_machine, find_mirror
from mali_gemm_lab.compiler.mesa.installation import Installation, default_place, folder, installed
from mali_gemm_lab.compiler.mesa.process import CompilerProcess, NotStarted
from mali_gemm_lab.core.file_locks import try_lock
from mali_gemm_lab.core.progress import progress_bar

_NEEDED_BYTES = 900 * 2**20
_FIRST_TARGET = "g610"
_SCRATCH = "installing-"


def install(mirror: str | None = None) -> Installation:
    """Keeps an installation that works. A failed or interrupted one leaves nothing behind."""
    if (present := installed()) and _starts(present):
        return present
    check_machine()
    address = find_mirror(mirror)
    with _scratch() as scratch:
        apt, staged = Apt(scratch, address), Installation(scratch / "root")
        _in_steps(
            ("Reading Debian's package lists", 15, apt.update),
            ("Downloading Mesa", 40, apt.download_mesa),
            ("Downloading qemu", 15, apt.download_emulator),
            ("Unpacking", 15, lambda report: apt.unpack(staged.root, report)),
            ("Starting the compiler", 15, lambda _: _finish(staged)),
        )
        place = default_place()
        shutil.rmtree(place.root, ignore_errors=True)
        staged.root.rename(place.root)
    return place


@contextmanager
def _scratch() -> Iterator[Path]:
    """A folder beside the installation, for one installer at a time."""
    try:
        folder().mkdir(parents=True, exist_ok=True)
        lock = (folder() / "install.lock").open("w")
    except OSError as error:
        raise ValueError(
            f"cannot install in {folder()} ({error.strerror}): "
            "set MALI_GEMM_LAB_HOME to a folder that you may write"
        ) from None
    with lock:
        if not try_lock(lock.fileno()):
            raise ValueError("another program is installing the compiler: wait for it")
        for left_by_a_killed_installer in folder().glob(f"{_SCRATCH}*"):
            shutil.rmtree(left_by_a_killed_installer, ignore_errors=True)
        if (free := shutil.disk_usage(folder()).free) < _NEEDED_BYTES:
            raise ValueError(
                f"the compiler needs {_NEEDED_BYTES >> 20} MB in {folder()}, which has "
                f"{free >> 20}: make room, or set MALI_GEMM_LAB_HOME to another disk"
            )
        with tempfile.TemporaryDirectory(dir=folder(), prefix=_SCRATCH) as scratch:
            yield Path(scratch)


def _in_steps(*steps: tuple[str, int, Callable[[ReportProgress], object]]) -> None:
    """Each step has a name and its share of the bar."""
    shape = "{desc:<31}{percentage:3.0f}%|{bar}| {elapsed}"
    with progress_bar(sum(share for _, share, _ in steps), bar_format=shape) as bar:
        for name, share, step in steps:
            bar.set_description_str(name)
            begun = bar.n

            def report(fraction: float, begun: float = begun, share: int = share) -> None:
                bar.update(max(begun + share * min(fraction, 1) - bar.n, 0))

            step(report)
            report(1)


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
