"""Where `mali-gemm-lab setup` keeps the PoCL that it installs."""

import os
import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from mali_gemm_lab.core.resources import home

POCL_HOME_VARIABLE = "MALI_GEMM_LAB_POCL_HOME"


@dataclass(frozen=True)
class InstalledPocl:
    root: Path

    @property
    def vendors(self) -> Path:
        return self.root / "etc" / "OpenCL" / "vendors"

    @property
    def loader(self) -> Path:
        name = "libOpenCL.dylib" if sys.platform == "darwin" else "libOpenCL.so.1"
        return self.root / "lib" / name

    @property
    def _receipt(self) -> Path:
        return self.root / "installed-in"

    @property
    def complete(self) -> bool:
        """The packages have the folder's path written into them, so a moved one does not count."""
        try:
            return self._receipt.read_bytes() == os.fsencode(self.root) and self.loader.exists()
        except OSError:
            return False

    def mark_complete(self) -> None:
        self._receipt.write_bytes(os.fsencode(self.root))

    def remove(self) -> None:
        self._receipt.unlink(missing_ok=True)
        shutil.rmtree(self.root, ignore_errors=True)


def installed_pocl() -> InstalledPocl:
    """It need not be there: ask whether it is `complete`."""
    folder = Path(os.environ.get(POCL_HOME_VARIABLE) or home()).expanduser()
    return InstalledPocl((folder / f"pocl-{platform.machine()}").resolve())
