"""The bar with Run and Stop, and how a sweep or a search reports its progress there."""

import time
from collections.abc import Callable, Iterable

import ipywidgets
import pandas as pd

from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.wording import counted, wait_in_words
from mali_gemm_lab.plots.html import paragraph
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.widgets.base.layout import button


class RunBar(ipywidgets.HBox):
    """The buttons that measure, a progress bar and a line of status."""

    def __init__(self) -> None:
        self.run = button(
            "Run", "Measure whatever the picture still lacks.", button_style="primary"
        )
        self.stop = button("Stop", "End the measuring and keep its results, until you press Run.")
        self.again = button("Measure again", "Replace the times in this picture with new ones.")
        self.stop.disabled = self.again.disabled = True
        self.bar = ipywidgets.FloatProgress(max=1, layout={"width": "64px", "flex": "none"})
        self.status = ipywidgets.HTML().add_class("mgl-status")
        super().__init__([self.run, self.stop, self.again, self.bar, self.status])
        self.layout.align_items = "center"

    def tell(self, text: str, fraction: float | None = None) -> None:
        self.status.value = paragraph(text)
        if fraction is not None:
            self.bar.value = fraction


class SweepProgress(Progress):
    """Tells the bar how far a sweep is, and now and then gives `show` the frame so far.

    `show` runs in the sweep's thread between timings, so drawing does not slow a CPU device.
    """

    redraw_every_s = 0.7
    measuring_per_redraw = 2  # measuring goes on for this many times as long as a redraw took

    def __init__(self, bar: RunBar, stop: Stop, show: Callable[[pd.DataFrame], object]) -> None:
        self._bar, self._stop, self._show = bar, stop, show
        self._total = self._done = self._stored = self._began = self._next_redraw = 0.0

    def tell(self, message: str) -> None:
        self._bar.tell(message)

    def begin(self, session: Session, message: str, total: float, done: float = 0) -> None:
        self._total, self._done, self._stored, self._began = total, done, done, time.monotonic()
        self._bar.tell(self._opening(), done / total)

    def advance(self, session: Session, points: Iterable[Point], amount: float) -> None:
        self._done += amount
        if self._stop.due:
            return
        self._bar.tell(self._status(), self._done / self._total)
        if (now := time.monotonic()) >= self._next_redraw:
            self._show(session.frame())
            took_s = time.monotonic() - now
            pause_s = max(self.redraw_every_s, self.measuring_per_redraw * took_s)
            self._next_redraw = now + took_s + pause_s

    def _opening(self) -> str:
        return f"Building kernels for {counted(int(self._total - self._done), 'measurement')}…"

    def _status(self) -> str:
        left, measured = self._total - self._done, self._done - self._stored
        if left <= 0 or measured <= 0:
            return "Timing the fastest again…"
        left_s = (time.monotonic() - self._began) / measured * left
        return (
            f"{self._done:,.0f} of {self._total:,.0f} measured, about {wait_in_words(left_s)} left"
        )


class SearchProgress(SweepProgress):
    """A search counts seconds. It redraws less often, since drawing uses up its budget."""

    redraw_every_s, measuring_per_redraw = 2.0, 8

    def _opening(self) -> str:
        return "Building the first kernels…"

    def _status(self) -> str:
        return f"Tuning: up to {wait_in_words(max(self._total - self._done, 1))} left"
