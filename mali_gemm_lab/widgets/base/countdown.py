"""The progress of a search, which is counted in seconds."""

import time
from collections.abc import Callable, Iterable

import pandas as pd

from mali_gemm_lab.core.point import Point
from mali_gemm_lab.sweeps.costs import in_words
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.session import Session, frame_of
from mali_gemm_lab.widgets.base.background import RunBar, Work

_REDRAW_EVERY_S, _MEASURING_PER_REDRAW = 2.0, 8  # drawing is paid for out of the budget


class Countdown(Progress):
    """Tells the bar the time left, and now and then gives `show` the frame so far."""

    def __init__(self, bar: RunBar, work: Work, show: Callable[[pd.DataFrame], object]) -> None:
        self._bar, self._work, self._show = bar, work, show
        self._total = self._done = self._next_redraw = 0.0

    def tell(self, message: str) -> None:
        self._bar.tell(message)

    def begin(self, session: Session, message: str, total: float, done: float = 0) -> None:
        self._total = total
        self._bar.tell("Building the first kernels…", 0)

    def advance(self, session: Session, points: Iterable[Point], amount: float) -> None:
        self._done += amount
        if self._work.due:
            return
        left = in_words(max(self._total - self._done, 1))
        self._bar.tell(f"Tuning: up to {left} left", self._done / self._total)
        if (now := time.monotonic()) >= self._next_redraw:
            self._show(frame_of(session.rows()))
            took_s = time.monotonic() - now
            self._next_redraw = now + took_s + max(_REDRAW_EVERY_S, _MEASURING_PER_REDRAW * took_s)
