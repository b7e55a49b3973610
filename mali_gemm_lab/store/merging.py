"""Stores and CSVs as one frame."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from mali_gemm_lab.analysis.current_rows import oldest_first
from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.parameters import parameter_table
from mali_gemm_lab.analysis.schema import FIXED_COLUMNS
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.formats.results import read_results
from mali_gemm_lab.store import connections
from mali_gemm_lab.store.errors import NotSQLite
from mali_gemm_lab.store.frames import load_frame
from mali_gemm_lab.store.tables import KEY_COLUMNS

STORE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def merged(paths: Sequence[PathLike]) -> pd.DataFrame:
    if not paths and not connections.default_path().exists():
        raise ValueError(
            f"there is no default store yet ({connections.default_path()}): "
            "run a sweep, or name a file"
        )
    loaded = [_load(as_path(path)) for path in paths or [connections.default_path()]]
    frames = [frame for frame, _ in loaded if len(frame)] or [loaded[0][0]]
    if len(loaded) == 1 and loaded[0][1]:
        return frames[0]
    rows = pd.concat([frame.drop(columns=_parameters(frame)) for frame in frames])
    rows = rows.reset_index(drop=True)
    rivals = oldest_first(rows[rows.duplicated(KEY_COLUMNS, keep=False)])
    return results_frame(rows.drop(rivals.index[rivals.duplicated(KEY_COLUMNS, keep="last")]))


def names_a_store(path: Path) -> bool:
    """By its suffix, or by its content, so that no database is ever overwritten with a CSV."""
    if path.suffix.lower() in STORE_SUFFIXES:
        return True
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        connections.read(path, lambda connection: None, blank_ok=True)
    except NotSQLite:
        return False
    return True


def added_columns(frame: pd.DataFrame) -> list[str]:
    """The columns that a user added, which a store has no place for."""
    known = {*FIXED_COLUMNS, *_parameters(frame)}
    return [name for name in frame if name not in known and frame[name].notna().any()]


def _parameters(frame: pd.DataFrame) -> list[str]:
    return [name for name in parameter_table(frame["config"].unique()) if name not in FIXED_COLUMNS]


def _load(path: Path) -> tuple[pd.DataFrame, bool]:
    """A file's frame, and whether it is a store, whose keys are all different."""
    if not path.exists():
        raise ValueError(f"{path} does not exist: give the name of a store or a CSV of results")
    if not path.is_file():
        return read_results(path), False  # a pipe can be read only once
    try:
        return connections.read(path, load_frame), True
    except NotSQLite as not_a_store:
        try:
            return read_results(path), False
        except ValueError:
            if path.suffix.lower() in STORE_SUFFIXES:
                raise not_a_store from None
            raise
