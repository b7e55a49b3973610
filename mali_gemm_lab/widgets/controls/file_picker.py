"""The controls for a user's file: a button that uploads one of any size, and a box for a path."""

from collections.abc import Callable
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab.plots.html import paragraph
from mali_gemm_lab.widgets.controls.chosen_file import ChosenFile
from mali_gemm_lab.widgets.panes.scripted import Scripted

LARGEST_GIB = 2  # the most that an ONNX or a TFLite file can hold


class UploadButton(Scripted, script="upload.js"):
    description = traitlets.Unicode().tag(sync=True)


class FilePicker(ipywidgets.VBox):
    """`take` gets each file. If it raises a ValueError, that is shown and nothing else changes."""

    def __init__(self, label: str, kinds: str, take: Callable[[ChosenFile], object]) -> None:
        """`kinds` says what the file may be, as in "a CSV of shapes"."""
        self.upload = UploadButton(description=label, tooltip=f"Choose {kinds}.")
        tooltip = f"The path of {kinds}, on the machine that runs the notebook."
        self.path = ipywidgets.Text(
            placeholder="or type a path, then Enter",
            continuous_update=False,
            tooltip=tooltip,
            layout={"width": "auto", "flex": "1", "min_width": "0"},
        )
        self.message = ipywidgets.HTML()
        super().__init__([ipywidgets.HBox([self.upload, self.path]), self.message])
        self._kinds, self._take = kinds, take
        self._arriving: ChosenFile | None = None
        self.upload.on_msg(self._piece_arrived)
        self.path.observe(self._typed, "value")

    def receive(self, name: str, size: int, offset: int, piece: bytes) -> bool:
        """Take one piece of an upload. Returns whether more are wanted."""
        try:
            if size > LARGEST_GIB * 2**30:
                raise ValueError(f"{name} is larger than the limit of {LARGEST_GIB} GiB")
            if offset == 0 or self._arriving is None:
                self._arriving, self.message.value = ChosenFile(name, uploaded=True), ""
            with self._arriving.path.open("ab") as file:
                file.write(piece)
        except (ValueError, OSError) as error:
            self._arriving = None
            self._refuse(error)
            return False
        if offset + len(piece) < size:
            return True
        whole, self._arriving = self._arriving, None
        self._offer(whole)
        return False

    def _piece_arrived(self, _widget: Any, header: dict[str, Any], buffers: list[bytes]) -> None:
        more = False
        try:
            more = self.receive(**header, piece=bytes(buffers[0]) if buffers else b"")
        finally:  # or the button would wait for ever
            self.upload.send({"more": more})

    def _typed(self, change: Any) -> None:
        if (path := change.new.strip().strip("'\"")) and self._offer(ChosenFile(path)):
            self.path.value = ""

    def _offer(self, file: ChosenFile) -> bool:
        try:
            self._take(file)
        except (ValueError, OSError) as error:
            self._refuse(error)
            return False
        self.message.value = ""
        return True

    def _refuse(self, error: Exception) -> None:
        words = f"Nothing has changed. {str(error).rstrip('.')}. This view takes {self._kinds}."
        self.message.value = paragraph(words, "error")
