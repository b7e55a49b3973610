"""The small files in which Linux tells of its hardware, on this machine or on another."""

import os
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Protocol


class SystemFiles(Protocol):
    def texts(self, paths: Sequence[PurePath]) -> list[str]:
        """Empty where a file is missing or, as while a GPU is powered down, fails to read."""

    def entries(self, folder: PurePath) -> dict[str, str]:
        """The names in a folder, each with the name of what it links to."""


def _text(path: PurePath) -> str:
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 4096).decode("ascii", "replace").strip()
        finally:
            os.close(descriptor)
    except OSError:
        return ""


class LocalFiles:
    def texts(self, paths: Sequence[PurePath]) -> list[str]:
        return list(map(_text, paths))

    def entries(self, folder: PurePath) -> dict[str, str]:
        try:
            return {path.name: path.resolve().name for path in Path(folder).iterdir()}
        except OSError:
            return {}
