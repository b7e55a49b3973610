"""The output that a saved notebook keeps of a view: its last picture and sentence."""

import base64
import threading
from collections.abc import Callable, Sequence
from typing import Any

from IPython.display import DisplayHandle, display

from mali_gemm_lab.plots import html
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

Bundle = dict[str, Any]

_DELAY_S = 0.5  # so that a moving slider does not wait for it
# The live view and its still are neighbours, and the page shows one of them.
_STYLE = """<style>
.jp-OutputArea-child:has(.mgl-view) + .jp-OutputArea-child:has(.mgl-still),
.jp-OutputArea-child:not(:has(.mgl-view)):has(+ .jp-OutputArea-child .mgl-still) { display: none }
.mgl-still p { white-space: pre-line }
</style>"""
_REVIVAL = "This is a saved picture. Run the cell to get its controls back."


def still_bundle(sentences: Sequence[str], panes: Sequence[FigurePane]) -> Bundle:
    sentences, panes = list(filter(None, sentences)), [pane for pane in panes if pane.png]
    parts = [html.text("p", sentence) for sentence in sentences]
    parts += [html.image(pane.png, pane.alt, pane.width_px) for pane in panes]
    page = f'{_STYLE}<div class="mgl-still">{"".join(parts)}{html.text("p", _REVIVAL)}</div>'
    picture = {"image/png": base64.b64encode(panes[0].png).decode()} if panes else {}
    return {"text/html": page, "text/plain": "\n".join(sentences), **picture}


class Stills:
    """Every still of one view. `bundle` gives what they should show now."""

    def __init__(self, bundle: Callable[[], Bundle]) -> None:
        self._bundle = bundle
        self._handle: DisplayHandle | None = None
        self._timer: threading.Timer | None = None
        self._page: str | None = None  # the page that received the newest still
        self._lock = threading.Lock()

    def display(self) -> None:
        with self._lock:
            shared_id = self._handle.display_id if self._handle else True
            self._handle = display(self._bundle(), raw=True, display_id=shared_id)
            self._page = None

    def reach(self, page: str) -> bool:
        """Whether the still on this page is renewed. JupyterLab forgets display ids at a reload."""
        with self._lock:
            self._page = self._page or page
            return self._handle is None or page == self._page

    def renew_soon(self) -> None:
        with self._lock:
            if self._handle and self._timer is None:
                self._timer = threading.Timer(_DELAY_S, self.renew)
                self._timer.daemon = True
                self._timer.start()

    def renew(self) -> None:
        """Do now what `renew_soon` has put off."""
        with self._lock:
            timer, self._timer = self._timer, None
            if self._handle and timer:
                timer.cancel()
                self._handle.update(self._bundle(), raw=True)
