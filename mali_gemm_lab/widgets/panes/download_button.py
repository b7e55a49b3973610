"""A button that saves a file, which ipywidgets lacks."""

import threading
from collections.abc import Callable
from typing import Any

import traitlets

from mali_gemm_lab.widgets.panes.scripted import Scripted


class DownloadButton(Scripted, script="download.js"):
    """Saves `content()` on the browser's machine, which is often not the kernel's."""

    description = traitlets.Unicode().tag(sync=True)
    disabled = traitlets.Bool(False).tag(sync=True)

    def __init__(
        self, description: str, tooltip: str, name: str, content: Callable[[], str]
    ) -> None:
        super().__init__(description=description, tooltip=tooltip)
        self.name, self._content = name, content
        self.on_msg(self._asked)

    def _asked(self, *_message: Any) -> None:
        # A report takes seconds, and the other controls must answer meanwhile.
        threading.Thread(target=self._answer, daemon=True).start()

    def _answer(self) -> None:
        try:
            self.send({"name": self.name}, [self._content().encode()])
        except Exception as error:  # or the button would wait for ever
            self.send({"error": f"{self.name} could not be made: {error}"})
