"""How a sweep tells of its progress: a bar by default, or a widget's own display."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from mali_gemm_lab.analysis.noise import noise_warning
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.progress import progress_bar, tell
from mali_gemm_lab.sweeps.session import Session


class Progress:
    """Silent. Its methods are called in the thread that runs the session."""

    def tell(self, message: str) -> None:
        """Why the sweep waits, or what has happened to its device."""

    def begin(self, session: Session, message: str, total: float, done: float = 0) -> None:
        """Recalled results are in `session` by now."""

    def advance(self, session: Session, points: Iterable[Point], amount: float) -> None:
        """These points have new results, and `amount` more of the total is done."""

    def end(self, session: Session) -> None:
        pass


class ProgressBar(Progress):
    def __init__(self, unit: str = "point") -> None:
        self._unit = unit
        self._bars: dict[Session, Any] = {}

    def tell(self, message: str) -> None:
        tell(message)

    def begin(self, session: Session, message: str, total: float, done: float = 0) -> None:
        tell(message)
        self._bars[session] = progress_bar(total, initial=done, unit=self._unit, miniters=None)

    def advance(self, session: Session, points: Iterable[Point], amount: float) -> None:
        self._bars[session].update(amount)

    def end(self, session: Session) -> None:
        if session in self._bars:
            self._bars.pop(session).close()


def told_if_noisy(frame: pd.DataFrame) -> pd.DataFrame:
    """Returns the frame, after a warning for each device whose times scatter widely."""
    for _, rows in frame.groupby(["device", "driver"], sort=False):
        if warning := noise_warning(rows):
            tell(f"Warning: {warning}")
    return frame
