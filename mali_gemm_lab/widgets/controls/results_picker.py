"""One side of a comparison: a device, a recording, a store, a file, an upload or a frame."""

import itertools
from collections.abc import Callable
from functools import cache
from os import PathLike, fspath
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from mali_gemm_lab import results
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.analysis.setups import rows_of_setup, setups
from mali_gemm_lab.formats.saved_comparison import read_comparison
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.controls.chosen_file import ChosenFile
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.file_picker import FilePicker
from mali_gemm_lab.widgets.controls.source_picker import Source, SourcePicker

Results: TypeAlias = str | PathLike[str] | pd.DataFrame
_KINDS = "a store or a CSV of results, or a comparison that it has exported"
_FILE_SUFFIXES = (".csv", ".tsv", ".gz", ".db", ".sqlite", ".sqlite3")


class SavedResults(Recording):
    """The user's own results. They are read at every update, since a store grows."""

    def __init__(
        self,
        label: str,
        read: Callable[[], pd.DataFrame],
        python: str,
        name: str,
        file: ChosenFile | None = None,
    ) -> None:
        self.name, self.label, self.file = name, label, file
        self._read, self.python = read, python

    @property
    def rows(self) -> pd.DataFrame:
        return self._read()


def _file(file: ChosenFile) -> SavedResults:
    def read() -> pd.DataFrame:
        with file.reading([]) as path:
            return results(path)

    label = f"{'Uploaded' if file.uploaded else 'File'}: {file.name}"
    python = calls.call("lab.results", repr(file.name))
    return SavedResults(
        label, cache(read) if file.uploaded else read, python, Path(file.name).name, file
    )


def titles(a: Source, b: Source) -> tuple[str, str]:
    """What to call each side besides its device. Two files of one name are told apart."""
    if not (isinstance(a, SavedResults) and isinstance(b, SavedResults)):
        first, second = (one.name if isinstance(one, SavedResults) else "" for one in (a, b))
        return first, second
    if a.name != b.name or not (a.file and b.file):
        return a.name, b.name
    return _apart(a.file, b.file, "A"), _apart(b.file, a.file, "B")


def _apart(file: ChosenFile, other: ChosenFile, side: str) -> str:
    """As much of the path's end as the other file's differs in. An upload has no path."""
    if file.uploaded:
        return f"{file.name} (upload {side})"
    ours, theirs = (one.path.resolve().parts for one in (file, other))
    if other.uploaded or ours == theirs:
        return file.path.name
    kept = next(count for count in itertools.count(1) if ours[-count:] != theirs[-count:])
    return str(Path(*ours[-kept:]))


class ResultsPicker(SourcePicker):
    """`value` is the source. `setup` appears when that holds several devices or drivers.

    `reopen` gets the name and the table of a file that turns out to be a saved comparison.
    """

    def __init__(self, side: str, given: Results, store: StoreChoice) -> None:
        self.reopen: Callable[[str, pd.DataFrame], object] | None = None
        saved = None
        if isinstance(given, pd.DataFrame):
            frame = results_frame(given)
            saved = SavedResults(
                "The frame given", lambda: frame, f"{side.lower()}  # the frame given", ""
            )
        elif not isinstance(given, str | PathLike):
            raise ValueError(f"{given!r} is not results: give a frame, a file, or a device's name")
        elif not isinstance(given, str) or given.lower().endswith(_FILE_SUFFIXES):
            saved = _file(ChosenFile(fspath(given)))
        super().__init__(None if saved else str(given), store, f"Results {side}")
        self.side = side
        self.setup = dropdown(f"Setup {side}", "Which of its devices or drivers to take.", [])
        layout.show(self.setup, False)
        self.file = FilePicker(f"Upload {side}", _KINDS, self._take)
        self.children = [self.menu, self.address, self._hint, self.setup, self.file]
        self.listing_setups = False
        if store is None:
            default = SavedResults("The default store", results, "lab.results()", "the store")
            self._add(default, choose=False)
        elif fspath(store) != ":memory:":
            self._add(_file(ChosenFile(fspath(store))), choose=False)
        if saved:
            self._add(saved)

    def one_setup(self, frame: pd.DataFrame, avoid: str = "") -> tuple[pd.DataFrame, list[str]]:
        """The chosen setup's rows, and the Python for that. A first choice is not `avoid`."""
        found = setups(frame)
        self.listing_setups = True
        set_options(self.setup, list(found), *(label for label in found if label != avoid))
        self.listing_setups = False
        layout.show(self.setup, len(found) > 1)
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

    def _take(self, file: ChosenFile) -> None:
        saved = _file(file)
        try:
            if saved.rows.empty:
                raise ValueError(f"{file.name} has no results")
        except ValueError as not_results:
            with file.reading([]) as path:
                table = (
                    read_comparison(path)
                    if path.is_file() and path.suffix.lower() == ".csv"
                    else None
                )
            if table is None or table.empty or self.reopen is None:
                raise not_results from None
            self.reopen(file.name, table)
        else:
            self._add(saved)
