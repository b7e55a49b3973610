"""The folder that `export --kernels` writes."""

from collections.abc import Sequence
from pathlib import Path

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.formats.text_files import write_text
from mali_gemm_lab.kernel_library.answer_tables import answer_tables
from mali_gemm_lab.kernel_library.plan_tables import distinct_programs, plan_tables
from mali_gemm_lab.kernel_library.winners import Winner

_FIXED_FILES = Path(__file__).parent / "c"
_TABLES = "mgl_products.c"


def check_folder(folder: Path) -> None:
    """A folder of the user's may have a CMakeLists.txt of its own, which must not be lost."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--kernels needs a folder, and {folder} is a file: give another name")
    if folder.exists() and any(folder.iterdir()) and not (folder / _TABLES).exists():
        raise ValueError(f"{folder} holds other files: give --kernels a new or an empty folder")


def write_library(folder: Path, winners: Sequence[Winner], device: DeviceInfo) -> None:
    sources = dict.fromkeys(program.source for program in distinct_programs(winners))
    files = {_TABLES: plan_tables(winners, device), "self_test_cases.c": answer_tables(winners)}
    files |= {path.name: path.read_text(encoding="utf-8") for path in _FIXED_FILES.iterdir()}
    files |= {f"kernels/source_{number}.cl": source for number, source in enumerate(sources)}
    (folder / "kernels").mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        write_text(folder / name, text)
    for path in folder.glob("kernels/source_*.cl"):
        if f"kernels/{path.name}" not in files:
            path.unlink()
