"""The files of a command that measures: one that ends early must not make them poorer."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.core.problem import Problem

if TYPE_CHECKING:
    import pandas as pd


def requested(arguments: Namespace) -> list[str]:
    """The names of the files that the command is to write."""
    return list(filter(None, map(vars(arguments).get, ("out", "mlgo", "tuner"))))


@contextmanager
def untouched_files_reported(arguments: Namespace) -> Iterator[None]:
    """After Ctrl-C or an error, say which files still hold an earlier run's results."""
    before = {name: _version(name) for name in requested(arguments)}
    try:
        yield
    except BaseException:
        for name, version in before.items():
            if version and _version(name) == version:
                print(f"{name} was left as it was.", file=sys.stderr)
        raise


def would_lose_rows(name: str, frame: pd.DataFrame) -> bool:
    """Whether the file has results that `frame` lacks."""
    if _version(name) is None:
        return False
    try:
        held = lab.formats.read_results(name)
    except ValueError:
        return False  # it holds no results
    return not _points(held) <= _points(frame)


def _points(frame: pd.DataFrame) -> set[tuple[Problem, str, str, str, str]]:
    from mali_gemm_lab.analysis import problem_of

    return {
        (problem_of(row), row.device, row.driver, row.protocol, row.config)
        for row in frame.itertuples()
    }


def _version(name: str) -> tuple[int, int] | None:
    """Changes whenever the file is written. None for a missing file, or a pipe."""
    path = Path(name).expanduser()
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None
