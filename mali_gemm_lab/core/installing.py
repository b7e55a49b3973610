"""What the installers of Mesa and ACL share: a scratch folder, and a progress bar in steps."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mali_gemm_lab.core.file_locks import try_lock
from mali_gemm_lab.core.private_apt import ReportProgress
from mali_gemm_lab.core.progress import progress_bar

_SCRATCH = "installing-"


@contextmanager
def scratch_in(folder: Path, wanted: str, needed_bytes: int) -> Iterator[Path]:
    """A folder beside the installation, for one installer at a time."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = (folder / "install.lock").open("w")
    except OSError as error:
        raise ValueError(
            f"cannot install in {folder} ({error.strerror}): "
            "set MALI_GEMM_LAB_HOME to a folder that you may write"
        ) from None
    with lock:
        if not try_lock(lock.fileno()):
            raise ValueError(f"another program is installing {wanted}: wait for it")
        for left_by_a_killed_installer in folder.glob(f"{_SCRATCH}*"):
            shutil.rmtree(left_by_a_killed_installer, ignore_errors=True)
        if (free := shutil.disk_usage(folder).free) < needed_bytes:
            raise ValueError(
                f"{wanted} needs {needed_bytes >> 20} MB in {folder}, which has "
                f"{free >> 20}: make room, or set MALI_GEMM_LAB_HOME to another disk"
            )
        with tempfile.TemporaryDirectory(dir=folder, prefix=_SCRATCH) as scratch:
            yield Path(scratch)


def in_steps(*steps: tuple[str, int, Callable[[ReportProgress], object]]) -> None:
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
