"""A file that a user has named or uploaded."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from mali_gemm_lab.widgets.controls.caught_warnings import warnings_into


class ChosenFile:
    """An upload lies in a folder of its own, for as long as this object lives."""

    def __init__(self, name: str, uploaded: bool = False) -> None:
        self._folder = TemporaryDirectory(prefix="mali-gemm-lab-") if uploaded else None
        self.name = Path(name).name if uploaded else name
        self.path = Path(self._folder.name, self.name) if self._folder else Path(name).expanduser()
        self.uploaded = uploaded

    @classmethod
    def holding(cls, name: str, text: str) -> "ChosenFile":
        file = cls(name, uploaded=True)
        file.path.write_bytes(text.encode())
        return file

    @contextmanager
    def reading(self, notes: list[str]) -> Iterator[Path]:
        """Warnings go into `notes`. They, and errors, call the file by the name that users know."""
        try:
            with warnings_into(notes):
                yield self.path
        except ValueError as error:
            error.args = (str(error).replace(str(self.path), self.name),)
            raise
        finally:
            notes[:] = [note.replace(str(self.path), self.name) for note in notes]
