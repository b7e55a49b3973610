"""The unseen part of a view that styles it, and notices when a browser shows it."""

from collections.abc import Callable

import traitlets

from mali_gemm_lab.widgets.panes.scripted import STATIC, Scripted


class Page(Scripted, script="page.js"):
    _css = (STATIC / "style.css").read_text(encoding="utf-8")
    checkbox_tooltips = traitlets.Dict().tag(sync=True)

    def __init__(self, on_show: Callable[[str], object]) -> None:
        """`on_show` gets a name for the browser's page, which changes when that is reloaded."""
        super().__init__(layout={"display": "none"})
        self.on_msg(lambda _widget, message, _buffers: on_show(message["page"]))
