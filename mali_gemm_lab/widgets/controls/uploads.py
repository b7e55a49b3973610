"""Files that a user uploads, and the warnings that reading them gives."""

import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ipywidgets

_CATCHING = threading.RLock()  # the warnings' filters are shared between threads


def upload_button(description: str) -> ipywidgets.FileUpload:
    layout = {"width": "auto", "margin": "2px 2px 2px 114px"}
    return ipywidgets.FileUpload(description=description, layout=layout)


@contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    """Collect the lab's warnings, which from a background thread would appear in no cell."""
    with _CATCHING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        finally:
            notes += [str(item.message) for item in caught if item.category is UserWarning]


@contextmanager
def on_disk(name: str, content: bytes, notes: list[str]) -> Iterator[Path]:
    """An upload as a file. Errors, and warnings in `notes`, call it by its own name."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload").with_suffix(Path(name).suffix)
        path.write_bytes(content)
        try:
            yield path
        except ValueError as error:
            error.args = (str(error).replace(str(path), name),)
            raise
        finally:
            notes[:] = [note.replace(str(path), name) for note in notes]
