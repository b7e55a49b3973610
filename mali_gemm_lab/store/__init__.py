"""The SQLite file that keeps every result. pandas is loaded only when a frame is asked for."""

from typing import TYPE_CHECKING

from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.store.connections import default_path
from mali_gemm_lab.store.store import Store, read_best
from mali_gemm_lab.store.winners import Winner

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Store", "Winner", "default_path", "read_best", "results"]


def results(*paths: PathLike) -> "pd.DataFrame":
    """Read stores and CSV files into one results frame.

    Where several rows measure the same point, the newest is kept. No file is changed or created.

    Args:
        paths: Stores and CSV files of results. With none, the default store is read.
    """
    from mali_gemm_lab.store.merging import merged

    return merged(paths)
