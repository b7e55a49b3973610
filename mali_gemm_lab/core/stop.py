"""End long work early, on request or at a deadline."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_POLL_S = 0.1


class Stopped(Exception):
    """Unwinds the work that was stopped. What a sweep has measured is already stored."""


class Stop:
    """Any thread may call `request`, and `when` returning true has the same effect.

    `deadline` is on the clock of `time.monotonic`.
    """

    def __init__(self, deadline: float = math.inf, when: Callable[[], bool] = bool) -> None:
        self.deadline, self._when = deadline, when
        self._requested = threading.Event()

    def request(self) -> None:
        self._requested.set()

    @property
    def requested(self) -> bool:
        return self._requested.is_set() or self._when()

    @property
    def due(self) -> bool:
        return self.requested or time.monotonic() >= self.deadline

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time spent in here does not count towards the deadline."""
        left_s, self.deadline = self.deadline - time.monotonic(), math.inf
        try:
            yield
        finally:
            self.deadline = time.monotonic() + left_s

    def check(self) -> None:
        if self.due:
            raise Stopped

    def sleep(self, seconds: float) -> None:
        """Raises Stopped as soon as it is due."""
        end = time.monotonic() + seconds
        while not self.due and (left_s := end - time.monotonic()) > 0:
            self._requested.wait(min(left_s, _POLL_S))
        self.check()
