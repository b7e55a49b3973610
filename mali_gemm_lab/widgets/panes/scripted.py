"""The base of the widgets that have a script of their own in static/."""

from pathlib import Path
from typing import Any

import anywidget

STATIC = Path(__file__).parent / "static"


class Scripted(anywidget.AnyWidget):
    def __init_subclass__(cls, script: str = "", **keywords: Any) -> None:
        if script:
            cls._esm = (STATIC / script).read_text(encoding="utf-8")
        super().__init_subclass__(**keywords)
