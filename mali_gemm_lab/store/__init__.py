"""The SQLite store: results in, frames out. Only frames load pandas."""

from typing import TYPE_CHECKING

from mali_gemm_lab.store.database import Store, read_best
from mali_gemm_lab.store.files import PathLike, default_path
from mali_gemm_lab.store.winners import Winner

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Store", "Winner", "default_path", "read_best", "results"]


def results(*paths: PathLike) -> "pd.DataFrame":
    """The results frame of these stores and CSVs, or of the default store.

    Of rows that measure the same point, the newest is kept. No file is changed or created.
    """
    from mali_gemm_lab.store.merging import merged

    return merged(paths)
