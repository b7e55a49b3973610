"""The background thread in which a view's updates run, one at a time."""

import threading
import time
from collections.abc import Callable

from mali_gemm_lab.core.stop import Stop, Stopped

SETTLE_S = 0.3  # how long a slider must rest before anything costly starts


class Work(Stop):
    """One update of a view. It is due when Stop is pressed, or when a newer one replaces it."""

    def __init__(self, measure: bool = True, delay_s: float = 0) -> None:
        super().__init__()
        self.measure = measure  # whether the device may be used
        self.superseded = False
        self._rested_at = time.monotonic() + delay_s

    @property
    def may_measure(self) -> bool:
        return self.measure and not self.due

    def check_current(self) -> None:
        """Raises Stopped if a newer update has replaced this one."""
        if self.superseded:
            raise Stopped

    def rest(self) -> None:
        """Let a moving slider come to rest. Raises Stopped if it has moved on."""
        self._requested.wait(self._rested_at - time.monotonic())
        self.check_current()

    def settle(self) -> None:
        """`rest`, before something that Stop ends too."""
        self.rest()
        self.check()


class Background:
    """Runs `job(work)` for one Work at a time, in order, so an old result never follows a new."""

    def __init__(self, job: Callable[[Work], None]) -> None:
        self._job = job
        self._changed = threading.Condition()
        self._running: Work | None = None
        self._next: Work | None = None

    def start(self, work: Work) -> None:
        """Stop the running work, and drop any that has not begun."""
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
