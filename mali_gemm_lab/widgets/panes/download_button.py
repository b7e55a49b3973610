"""A button that saves a file, which ipywidgets lacks."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import traitlets

_STATIC = Path(__file__).parent / "static"


class DownloadButton(anywidget.AnyWidget):
    """Saves `content()` on the browser's machine, which is often not the kernel's."""

    _esm = (_STATIC / "download.js").read_text(encoding="utf-8")
    _css = (_STATIC / "style.css").read_text(encoding="utf-8")
    description = traitlets.Unicode().tag(sync=True)
    disabled = traitlets.Bool(False).tag(sync=True)

    def __init__(self, description: str, name: str, content: Callable[[], str | bytes]) -> None:
        super().__init__(description=description)
        self.name, self._content = name, content
        self.on_msg(self._answer)

    def _answer(self, *_message: Any) -> None:
        content = self._content()
        self.send({"name": self.name}, [content.encode() if isinstance(content, str) else content])
