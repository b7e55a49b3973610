"""What every view has: background work, a picture, a frame, its CSV and its Python."""

import threading
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import ipywidgets
import pandas as pd
from IPython.display import Image, display
from matplotlib.figure import Figure

from mali_gemm_lab import formats
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.common.headings import write_in_corner
from mali_gemm_lab.widgets.base import layout
from mali_gemm_lab.widgets.base.background import SETTLE_S, Background, Work
from mali_gemm_lab.widgets.base.cell import kernel_shell, when_cell_is_replaced
from mali_gemm_lab.widgets.base.run_bar import RunBar
from mali_gemm_lab.widgets.base.still import Bundle, Stills, still_bundle
from mali_gemm_lab.widgets.panes.download_button import DownloadButton
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane, Paint
from mali_gemm_lab.widgets.panes.page import Page
from mali_gemm_lab.widgets.panes.scripted import Scripted

_WIDGET = "application/vnd.jupyter.widget-view+json"
_OUTPUTS = (ipywidgets.HTML, ipywidgets.Button, ipywidgets.FloatProgress, Scripted)
NOTHING_YET = "Nothing is measured yet."
_RELOADED = "The page was reloaded. Run the cell again to save this picture with the notebook."


class View(ipywidgets.VBox):
    """Controls and a picture. `frame` is what it shows, and `code` the Python that gives that.

    A subclass makes its controls, calls `watch`, `arrange` and `refresh`, and defines `update`.
    """

    def __init__(self, name: str, pane: FigurePane | None = None) -> None:
        """`name` is that of the CSV file."""
        super().__init__()
        self.add_class("mgl-view")
        self.frame, self.code = pd.DataFrame(), ""
        self.error = ""  # why the last update failed, if it did
        self.pane = pane or FigurePane()
        self.bar = RunBar()
        self.automatic = layout.checkbox(
            "Measure at every change", "If this is off, only the Run button measures.", True
        )
        self.download = DownloadButton(
            "Export CSV", "Save the numbers behind the picture.", f"{name}.csv", self.csv
        )
        self.download.disabled = True
        self._downloads: ipywidgets.Widget = self.download
        self.details = ipywidgets.HTML().add_class("mgl-details")  # shown if it is in `below`
        self._message, self._headline, self._python = (ipywidgets.HTML() for _ in range(3))
        self._unsaved = ipywidgets.HTML()  # unlike a note, it outlasts an update
        self._partial = ""  # what the result that is published next still lacks
        self._said = {"partial": "", "note": "", "headline": ""}
        self._page, self._stills = Page(self._catch_up), Stills(self._still)
        self._background = Background(self._run)
        self._published, self._stopped, self._holds = False, False, 0
        self._changing = threading.RLock()
        self.bar.run.on_click(lambda _: self.run())
        self.bar.stop.on_click(lambda _: self.stop())
        when_cell_is_replaced(self.stop)

    def run(self) -> None:
        """Measure what is missing, as the Run button does."""
        self._stopped = False
        self._background.start(Work())

    def stop(self) -> None:
        """End the sweep, and keep what it has measured. Only `run` makes it go on."""
        self._stopped = True
        self._background.stop()

    def wait(self, timeout_s: float | None = None) -> pd.DataFrame:
        """The frame, once the view has caught up with its controls or the time is up."""
        self._background.wait(timeout_s)
        self._stills.renew()
        return self.frame

    def snapshot(self, within_s: float = 18) -> Image:
        """A copy of the picture, which is marked if its sweep has not ended.

        It waits `within_s` for the sweep to end, and longer only for the first result.
        """
        idle = self._background.wait(within_s)
        while not idle and self.frame.empty:
            idle = self._background.wait(0.1)
        self._stills.renew()
        if not self.pane.png:
            raise ValueError(f"there is no picture: {self.error or 'press Run'}")
        return Image(self.pane.png, format="png", width=self.pane.width_px)

    def csv(self) -> str:
        """The text that Export CSV saves."""
        return formats.results_csv(self.frame)

    def close(self) -> None:
        if hasattr(self, "_background"):
            self.stop()
        super().close()

    def _repr_mimebundle_(self, **keywords: Any) -> Bundle:
        return super()._repr_mimebundle_(**keywords) | self._still()

    def _ipython_display_(self) -> None:
        """Two outputs: JupyterLab cannot fall back from a widget that has lost its kernel."""
        live = super()._repr_mimebundle_()
        if kernel_shell() is None:
            display(live, raw=True)
            return
        display({_WIDGET: live[_WIDGET], "text/plain": ""}, raw=True)
        self._unsaved.value = ""
        self._stills.display()

    # The rest is for subclasses.

    def update(self, work: Work) -> None:
        """Read the controls, and `publish`. Runs in the background; a ValueError is shown."""
        raise NotImplementedError

    def watch(self, *controls: ipywidgets.Widget) -> None:
        """Refresh whenever the `value` of one of these changes."""
        for control in controls:
            control.observe(lambda _: self.refresh(), "value")

    def refresh(self) -> None:
        """Replace the running update with a new `update`."""
        if not self._holds:
            self.bar.tell("Drawing…", 0)  # the last update's "Done" is not true of these settings
            self._background.start(Work(self._measures_by_itself, SETTLE_S))
            self.preview()

    def preview(self) -> None:
        """Show what can be shown at once. It runs while the browser waits, before the update."""

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Change several controls, and refresh once."""
        with self._changing:  # the search for devices changes controls from its own thread
            self._holds += 1
            try:
                yield
            finally:
                self._holds -= 1
                self.refresh()

    def arrange(
        self,
        controls: layout.Controls,
        below: Iterable[ipywidgets.Widget] = (),
        measures: bool = True,
        *,
        folded: Mapping[str, layout.Controls] | None = None,
        pictures: Iterable[ipywidgets.Widget] | None = None,
        above: Iterable[ipywidgets.Widget] = (),
    ) -> None:
        """Controls on the left. On the right are the bar, the sentence, the picture and `below`.

        What is `above` has the view's full width.
        """
        top = [*[self.bar] * measures, self._unsaved, self._message, self._headline]
        results = [*top, *(pictures or [self.pane]), *below, self._python]
        self.children = [
            self._page,
            *above,
            layout.beside(controls, folded or {}, results, self._downloads),
        ]

    def publish(
        self, frame: pd.DataFrame, code: str, paint: Paint | None = None, headline: str = ""
    ) -> None:
        """Show a result. `code` must leave it in `frame`, and `paint(figure)` draws it."""
        partial = self._partial and f"Partial: {self._partial}"

        def marked(figure: Figure) -> None:
            assert paint is not None
            paint(figure)
            write_in_corner(figure, partial)

        if paint is not None:
            self.pane.draw(marked)
        self.frame, self._published = frame, True
        self.download.disabled = frame.empty
        self._said["partial"] = partial and f"{partial}."
        self.tell_result(headline)
        self._show_code(code)
        self._stills.renew_soon()

    def tell_result(self, headline: str) -> None:
        self._said["headline"] = headline
        so_far = "So far: " * bool(self._partial and headline and headline != NOTHING_YET)
        self._headline.value = html.paragraph(so_far + headline, "result")

    def note(self, text: str) -> None:
        """Put a remark above the picture, until the next update."""
        self._said["note"], self._message.value = text, html.paragraph(text, "note")

    def clear(self) -> None:
        """Take away a result that no longer matches the controls."""
        self.pane.clear()
        self.details.value = ""
        self.publish(pd.DataFrame(), "")

    @property
    def _measures_by_itself(self) -> bool:
        return self.automatic.value and not self._stopped

    def _show_code(self, code: str) -> None:
        self.code = code
        python = html.folded("The same in Python", html.preformatted(code))
        self._python.value = python if code else ""

    def _still(self) -> Bundle:
        panes = [item for item in layout.descendants(self) if isinstance(item, FigurePane)]
        sentences = [self.error, *self._said.values()]
        if not (any(sentences) or self.pane.png):
            sentences = ["Partial: there is no result yet."]
        return still_bundle(sentences, list(dict.fromkeys([self.pane, *panes])))

    def _catch_up(self, page: str) -> None:
        """A page that is reloaded misses whatever is sent while it restores its widgets."""
        if not self._stills.reach(page):
            self._unsaved.value = html.paragraph(_RELOADED, "note")
        for widget in layout.descendants(self):
            if isinstance(widget, _OUTPUTS):
                widget.send_state([name for name in widget.keys if not name.startswith("_")])

    def _run(self, work: Work) -> None:
        self._published, self.error, self._partial = False, "", ""
        self.note("")
        self.bar.stop.disabled = False
        try:
            self._work(work)
        except Stopped:
            if not work.superseded:
                self.bar.tell("Stopped")
        except Exception as error:
            if not work.superseded:  # its controls may have been read in mid-change
                self._fail(error)
        finally:
            self.bar.stop.disabled = not work.superseded
            if work.superseded:
                self.bar.tell("Drawing…", 0)  # whatever it last said is not true of its successor
            else:
                boxes = (w for w in layout.descendants(self) if isinstance(w, ipywidgets.Checkbox))
                self._page.checkbox_tooltips = {box.description: box.tooltip for box in boxes}
                self._stills.renew_soon()
                self._stills.renew()  # the user may save as soon as the update has ended

    def _work(self, work: Work) -> None:
        self.update(work)

    def _fail(self, error: Exception) -> None:
        if not self._published:
            self._partial = ""
            self.clear()
        self.error, details = str(error), ""
        if not isinstance(error, ValueError | NoDevice | OSError):
            self.error = f"The lab failed with {type(error).__name__}: {error}"
            details = html.folded("Traceback", html.preformatted(traceback.format_exc()))
        self._message.value = html.paragraph(self.error, "error") + details
        self.bar.tell("", 0)
