"""One side of a comparison: a device, a recording, a store, a file, an upload or a frame."""

from collections.abc import Callable
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeAlias

import ipywidgets
import pandas as pd

from mali_gemm_lab import results
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.analysis.setups import rows_of_setup, setups
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.source_picker import SourcePicker
from mali_gemm_lab.widgets.controls.uploads import on_disk, upload_button

Results: TypeAlias = str | PathLike[str] | pd.DataFrame
_FILE_SUFFIXES = (".csv", ".tsv", ".gz", ".db", ".sqlite", ".sqlite3")


class SavedResults(Recording):
    """The user's own results. They are read at every update, since a store grows."""

    def __init__(self, label: str, read: Callable[[], pd.DataFrame], python: str) -> None:
        self.name = self.label = label
        self._read, self.python = read, python

    @property
    def rows(self) -> pd.DataFrame:
        return self._read()


def _file(path: str | PathLike[str]) -> SavedResults:
    name = str(Path(path).expanduser())
    return SavedResults(
        f"File: {name}", lambda: results(name), calls.call("lab.results", repr(name))
    )


def _upload(name: str, content: bytes) -> SavedResults:
    @cache
    def read() -> pd.DataFrame:
        with on_disk(name, content, []) as path:
            return results(path)

    return SavedResults(f"Uploaded: {name}", read, calls.call("lab.results", repr(name)))


class ResultsPicker(SourcePicker):
    """`value` is the source. `setup` appears when that holds several devices or drivers."""

    def __init__(self, side: str, given: Results, store: StoreChoice) -> None:
        saved = None
        if isinstance(given, pd.DataFrame):
            frame = results_frame(given)
            saved = SavedResults(
                "The frame given", lambda: frame, f"{side.lower()}  # the frame given"
            )
        elif not isinstance(given, str | PathLike):
            raise ValueError(f"{given!r} is not results: give a frame, a file, or a device's name")
        elif not isinstance(given, str) or given.lower().endswith(_FILE_SUFFIXES):
            saved = _file(given)
        super().__init__(None if saved else str(given), store, f"Source {side}")
        self.side = side
        self.setup = dropdown(f"Setup {side}", [])
        self.setup.layout.display = "none"
        self.path = ipywidgets.Text(
            placeholder="a store or a CSV, then Enter",
            continuous_update=False,
            **layout.labelled(f"File {side}"),
        )
        self.upload = upload_button(f"Upload {side}")
        self.children = [self.menu, self._hint, self.setup, self.path, self.upload]
        self.listing_setups = False
        if store is None:
            self._add(SavedResults("The default store", results, "lab.results()"), choose=False)
        elif fspath(store) != ":memory:":
            self._add(_file(store), choose=False)
        if saved:
            self._add(saved)
        self.path.observe(self._typed, "value")
        self.upload.observe(self._uploaded, "value")

    def one_setup(self, frame: pd.DataFrame, avoid: str = "") -> tuple[pd.DataFrame, list[str]]:
        """The chosen setup's rows, and the Python for that. A first choice is not `avoid`."""
        found = setups(frame)
        self.listing_setups = True
        set_options(self.setup, list(found), *(label for label in found if label != avoid))
        self.listing_setups = False
        self.setup.layout.display = None if len(found) > 1 else "none"
        if len(found) < 2:
            return frame, []
        cells, name = found[self.setup.value], self.side.lower()
        tests = " & ".join(f"({name}.{column} == {value!r})" for column, value in cells.items())
        return rows_of_setup(frame, cells), [f"{name} = {name}[{tests}]"]

    def _add(self, source: SavedResults, choose: bool = True) -> None:
        self.sources[source.label] = source
        self._listing = True
        listed = list(dict.fromkeys([*self.menu.options, source.label]))
        set_options(self.menu, listed)
        if choose:
            self.menu.value = source.label
        self._listing = False
        if choose:
            self._chosen()

    def _typed(self, change: Any) -> None:
        if path := change.new.strip().strip("'\""):
            self._add(_file(path))

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            self._add(_upload(file["name"], bytes(file["content"])))
