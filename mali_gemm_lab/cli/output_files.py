"""The files that a command writes. They must be writable, and must replace nothing of value."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.core.paths import as_path
from mali_gemm_lab.core.problem import Problem

if TYPE_CHECKING:
    import pandas as pd


_FILE_ARGUMENTS = ("shapes", "source", "results", "store", "out", "mlgo", "tuner", "tuner_base")


def check_outputs(arguments: Namespace, *outputs: str) -> None:
    """Fail now, and not after hours of measuring. `outputs` are the names of the options."""
    from mali_gemm_lab.store.merging import names_a_store

    for name in outputs:
        if (given := getattr(arguments, name)) is None:
            continue
        _check_writable(path := as_path(given))
        for other in _FILE_ARGUMENTS:
            # A tuner file keeps the rows of its base, and so may replace it.
            if other == name or (name, other) == ("tuner", "tuner_base"):
                continue
            values = getattr(arguments, other, None) or []
            for value in values if isinstance(values, list) else [values]:
                if as_path(value).resolve() == path.resolve():
                    raise ValueError(f"--{name} would overwrite {given}: give it another name")
        if names_a_store(path):
            raise ValueError(
                f"--{name} would write over {path.name}, which names a store of results: "
                "give it another name"
            )


def _check_writable(path: Path) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder: name a file")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: make the folder {path.parent} first")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied; choose another place")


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
    path = as_path(name)
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.is_file() else None
