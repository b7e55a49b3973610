"""The folder in which PoCL builds for this process.

PoCL trusts the files in its cache, and crashes on those that a power cut or a full disk has left
short. The lab's own cache of binaries has checksums, so PoCL gets an empty folder each time.
"""

import atexit
import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from mali_gemm_lab.core.disk_space import check_disk_space
from mali_gemm_lab.core.errors import MachineFault
from mali_gemm_lab.core.file_locks import try_lock
from mali_gemm_lab.core.resources import HOME_VARIABLE, home

_PREFIX = "mali-gemm-lab-build-"
_TIME_TO_LOCK_S = 5


def _places() -> list[Path]:
    chosen = os.environ.get("POCL_CACHE_DIR")
    return [Path(chosen) if chosen else home() / "builds", Path(os.environ.get("TMPDIR") or "/tmp")]


def check_room_to_build() -> None:
    """Raises MachineFault if a disk that compilers write to is full."""
    for place in _places():
        check_disk_space(place)


def _remove_abandoned(place: Path) -> None:
    """A process that is killed leaves its folder behind, but not its lock."""
    for folder in place.glob(f"{_PREFIX}*"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            if time.time() - os.fstat(descriptor).st_mtime > _TIME_TO_LOCK_S and try_lock(
                descriptor
            ):
                shutil.rmtree(folder, ignore_errors=True)
            os.close(descriptor)


def _remove_own(folder: str, owner: int) -> None:
    if os.getpid() == owner:  # and not a forked child
        shutil.rmtree(folder, ignore_errors=True)


@cache
def build_folder() -> str:
    causes = []
    for place in _places():
        try:
            place.mkdir(parents=True, exist_ok=True)
            if os.statvfs(place).f_flag & getattr(os, "ST_NOEXEC", 0):
                raise PermissionError(0, "Programs may not run from it")
            _remove_abandoned(place)
            folder = tempfile.mkdtemp(prefix=_PREFIX, dir=place.resolve())
        except OSError as error:
            causes.append(f"{place}: {error.strerror}")
            continue
        try_lock(os.open(folder, os.O_RDONLY))
        atexit.register(_remove_own, folder, os.getpid())
        return folder
    raise MachineFault(
        f"there is no folder to build kernels in ({'; '.join(causes)}): "
        f"set {HOME_VARIABLE} to a folder that you may write"
    )
