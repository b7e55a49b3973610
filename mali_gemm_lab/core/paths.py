"""File names as callers give them."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    """The path, with a leading `~` expanded."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ValueError(f"{path!r} is not a path: give the name of a file")
    return Path(path).expanduser()
