"""One background thread for a view's work, and the bar that shows and stops it."""

import threading
import time
from collections.abc import Callable, Iterable

import ipywidgets
import pandas as pd

from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.sweeps.costs import in_words
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.session import Session, frame_of
from mali_gemm_lab.widgets.base.markup import paragraph

_REDRAW_EVERY_S = 0.7
_MEASURING_PER_REDRAW = 2  # times as long as the redraw took


class Work(Stop):
    """One update of a view. It is due when Stop is pressed, or when a newer one replaces it."""

    def __init__(self, measure: bool = True, delay_s: float = 0) -> None:
        super().__init__()
        self.measure = measure  # whether the device may be used
        self.superseded = False
        self._delay_s = delay_s

    def settle(self) -> None:
        """Before something costly: let a moving slider come to rest. Raises Stopped if due."""
        self._requested.wait(self._delay_s)
        self.check()


class Background:
    """Runs `job(work)` for one Work at a time, in order, so an old result never follows a new."""

    def __init__(self, job: Callable[[Work], None]) -> None:
        self._job = job
        self._changed = threading.Condition()
        self._running: Work | None = None
        self._next: Work | None = None

    def start(self, work: Work) -> None:
        """Stop the work in hand, and drop any that has not begun."""
        with self._changed:
            if self._running is None:
                self._running = work
                threading.Thread(target=self._serve, name="mali-gemm-lab view", daemon=True).start()
            else:
                self._next = work
                self._running.superseded = True
                self._running.request()

    def stop(self) -> None:
        with self._changed:
            for work in filter(None, (self._running, self._next)):
                work.request()

    def wait(self, timeout_s: float | None = None) -> bool:
        """Whether all work ended in time."""
        with self._changed:
            return self._changed.wait_for(lambda: self._running is None, timeout_s)

    def _serve(self) -> None:
        work = self._running
        while work is not None:
            try:
                self._job(work)
            finally:
                with self._changed:
                    work = self._running = self._next
                    self._next = None
                    self._changed.notify_all()


class RunBar(ipywidgets.HBox):
    """Run, Stop, a progress bar and a line of status."""

    def __init__(self) -> None:
        narrow = {"width": "78px", "flex": "none"}
        self.run = ipywidgets.Button(description="Run", button_style="primary", layout=narrow)
        self.stop = ipywidgets.Button(description="Stop", disabled=True, layout=narrow)
        self.bar = ipywidgets.FloatProgress(max=1, layout={"width": "130px", "flex": "none"})
        self.status = ipywidgets.HTML().add_class("mgl-status")
        super().__init__([self.run, self.stop, self.bar, self.status])
        self.layout.align_items = "center"

    def tell(self, text: str, fraction: float | None = None) -> None:
        self.status.value = paragraph(text)
        if fraction is not None:
            self.bar.value = fraction


class LiveProgress(Progress):
    """Tells the bar how far a sweep is, and now and then gives `show` the frame so far.

    `show` runs in the sweep's thread between timings, so drawing does not slow a CPU device.
    """

    def __init__(self, bar: RunBar, work: Work, show: Callable[[pd.DataFrame], object]) -> None:
        self._bar, self._work, self._show = bar, work, show
        self._total = self._done = self._stored = self._began = self._next_redraw = 0.0

    def tell(self, message: str) -> None:
        self._bar.tell(message)

    def begin(self, session: Session, message: str, total: float, done: float = 0) -> None:
        self._total, self._done, self._stored, self._began = total, done, done, time.monotonic()
        self._bar.tell(f"Building kernels for {total - done:,.0f} points…", done / total)

    def advance(self, session: Session, points: Iterable[Point], amount: float) -> None:
        self._done += amount
        now, left = time.monotonic(), self._total - self._done
        if self._work.due:
            return
        text = "Timing the fastest again…"
        if left > 0 and self._done > self._stored:
            left_s = (now - self._began) / (self._done - self._stored) * left
            text = f"{self._done:,.0f} of {self._total:,.0f} points, about {in_words(left_s)} left"
        self._bar.tell(text, self._done / self._total)
        if now >= self._next_redraw:
            self._show(frame_of(session.rows()))
            took_s = time.monotonic() - now
            self._next_redraw = now + took_s + max(_REDRAW_EVERY_S, _MEASURING_PER_REDRAW * took_s)
