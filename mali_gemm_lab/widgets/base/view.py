"""What every view has: background work, a picture, a frame, its CSV and its Python."""

import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import ipywidgets
import pandas as pd
from IPython.display import Image

from mali_gemm_lab import formats
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.stop import Stopped
from mali_gemm_lab.plots import html
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import layout
from mali_gemm_lab.widgets.base.background import SETTLE_S, Background, Work
from mali_gemm_lab.widgets.base.run_bar import RunBar, SweepProgress
from mali_gemm_lab.widgets.controls.source_picker import Source
from mali_gemm_lab.widgets.panes.download_button import DownloadButton
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane, Paint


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
        self.automatic = layout.checkbox("Measure at every change", True)
        self.download = DownloadButton("Export CSV", f"{name}.csv", self.csv)
        self.download.disabled = True
        self._downloads: ipywidgets.Widget = self.download
        self.details = ipywidgets.HTML().add_class("mgl-details")  # shown if it is in `below`
        self._message, self._headline, self._python = (ipywidgets.HTML() for _ in range(3))
        self._background = Background(self._run)
        self._published, self._holds = False, 0
        self._unfinished = ""  # what this update's sweeps have left to do
        self._changing = threading.RLock()
        self.bar.run.on_click(lambda _: self.run())
        self.bar.stop.on_click(lambda _: self.stop())

    def run(self) -> None:
        """Measure what is missing, as the Run button does."""
        self._background.start(Work())

    def stop(self) -> None:
        """End the sweep, and keep what it has measured."""
        self._background.stop()

    def wait(self, timeout_s: float | None = None) -> pd.DataFrame:
        """The frame, once the view has caught up with its controls or the time is up."""
        self._background.wait(timeout_s)
        return self.frame

    def snapshot(self, within_s: float = 18) -> Image:
        """A still of the picture, which stays in the saved notebook.

        It waits `within_s` for the sweep to end, and longer only for the first result.
        """
        idle = self._background.wait(within_s)
        while not idle and self.frame.empty:
            idle = self._background.wait(0.1)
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
            self._background.start(Work(self.automatic.value, SETTLE_S))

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
        controls: Iterable[ipywidgets.Widget | str],
        below: Iterable[ipywidgets.Widget] = (),
        measures: bool = True,
    ) -> None:
        """Controls on the left; the bar, messages, the picture and `below` on the right."""
        top = [self.bar] if measures else []
        footer = [self._downloads, self._python]
        results = [*top, self._message, self.pane, self._headline, *below, *footer]
        self.children = [layout.beside([*controls, *[self.automatic] * measures], results)]

    def publish(
        self, frame: pd.DataFrame, code: str, paint: Paint | None = None, headline: str = ""
    ) -> None:
        """Show a result. `code` must leave it in `frame`, and `paint(figure)` draws it."""
        if paint is not None:
            self.pane.draw(paint)
        self.frame, self._published = frame, True
        self.download.disabled = frame.empty
        self._headline.value = html.paragraph(headline, "result")
        self._show_code(code)

    def _show_code(self, code: str) -> None:
        self.code = code
        python = html.folded("The same in Python", html.preformatted(code))
        self._python.value = python if code else ""

    def note(self, text: str) -> None:
        """Put a remark above the picture, until the next update."""
        self._message.value = html.paragraph(text, "note")

    def sweep(
        self,
        work: Work,
        source: Source,
        question: Question,
        show: Callable[[pd.DataFrame], object],
        remark: str = "",
    ) -> pd.DataFrame:
        """Give `show` the known rows at once, perhaps none, then ever more as they are measured.

        For a recording, `remark` is noted together with what the recording lacks.
        """
        self.bar.tell("Drawing…")  # the last sweep's "Done" must not stand over this picture
        known = source.known(question)
        show(frame := known.frame)
        if isinstance(source, Recording):
            self.note(f"{remark} {source.lacks(question, known)}".strip())
            self.bar.tell(f"{len(frame):,} recorded points", 1)
            return frame
        if known.unfinished and work.may_measure:
            self.bar.tell("Opening the device…", len(frame) / known.total)
            work.settle()
            measured = source.measure(question, SweepProgress(self.bar, work, show), work)
            work.check_current()
            self.bar.tell("Stopped" if work.due else "Drawing…")
            # A sweep that is stopped before it has the device returns no rows at all.
            if len(measured) >= len(frame):
                show(frame := measured)
        if not work.may_measure:
            self._unfinished = self._unfinished or known.unfinished
        self.tell_outcome(work, len(frame), known.total)
        return frame

    def tell_outcome(self, work: Work, done: int, total: int, unfinished: str = "") -> None:
        """The last status of an update. `unfinished` names any other work that is left."""
        outcome = "Done"
        if left := "the rest" if done < total else self._unfinished or unfinished:
            outcome = "Stopped" if work.due else f"Press Run for {left}"
        self.bar.tell(f"{outcome}: {done:,} of {total:,} points", done / total)

    def clear(self) -> None:
        """Take away a result that no longer matches the controls."""
        self.pane.clear()
        self.details.value = ""
        self.publish(pd.DataFrame(), "")

    def _run(self, work: Work) -> None:
        self._published, self.error, self._message.value = False, "", ""
        self._unfinished, self.bar.stop.disabled = "", False
        try:
            self.update(work)
        except Stopped:
            if not work.superseded:
                self.bar.tell("Stopped")
        except Exception as error:
            if not work.superseded:  # its controls may have been read in mid-change
                self._fail(error)
        finally:
            self.bar.stop.disabled = not work.superseded

    def _fail(self, error: Exception) -> None:
        if not self._published:
            self.clear()
        self.error, details = str(error), ""
        if not isinstance(error, ValueError | NoDevice | OSError):
            self.error = f"The lab failed with {type(error).__name__}: {error}"
            details = html.folded("Traceback", html.preformatted(traceback.format_exc()))
        self._message.value = html.paragraph(self.error, "error") + details
        self.bar.tell("", 0)
