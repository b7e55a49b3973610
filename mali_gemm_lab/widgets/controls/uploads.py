"""Read a workload for a view: an upload too, with its warnings and its dynamic dimensions."""

import ast
import re
import tempfile
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ipywidgets
import traitlets

from mali_gemm_lab.widgets.base import markup

_RECORDING = threading.RLock()  # the warnings' filters are shared between threads
_ASKED = re.compile(r"dynamic dimensions need a size: .*dims=(\{.*\})$", re.DOTALL)


@contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    """Keep the lab's warnings for the view: from a thread, they would go to no cell."""
    with _RECORDING, warnings.catch_warnings(record=True) as caught:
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
            raise ValueError(str(error).replace(str(path), name)) from None
        finally:
            notes[:] = [note.replace(str(path), name) for note in notes]


def missing_dims(error: ValueError) -> list[str]:
    """The dimensions that `lab.workload` asked for, if that is why it failed."""
    found = _ASKED.search(str(error))
    return list(ast.literal_eval(found[1].replace(": SIZE", ": 0"))) if found else []


class DimsPicker(ipywidgets.VBox):
    """A box for each dynamic dimension of one model. `value` is the texts that are filled in."""

    value = traitlets.Dict()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: dict[str, ipywidgets.Text] = {}

    def ask(self, names: list[str]) -> None:
        for name in names:
            if name not in self.boxes:
                box = ipywidgets.Text(
                    placeholder="size", continuous_update=False, **markup.labelled(name)
                )
                box.style.description_width = "170px"
                box.observe(self._typed, "value")
                self.boxes[name] = box
        self.children = list(self.boxes.values())

    def forget(self) -> None:
        self.boxes, self.children, self.value = {}, [], {}

    def sizes(self) -> dict[str, int]:
        for name, text in self.value.items():
            if not text.isdecimal():
                raise ValueError(f"{name} is {text!r}: give a whole number, such as 128")
        return {name: int(text) for name, text in self.value.items()}

    def _typed(self, _change: object) -> None:
        self.value = {name: text for name, box in self.boxes.items() if (text := box.value.strip())}
