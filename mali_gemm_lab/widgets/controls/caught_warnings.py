"""Collect the lab's warnings, which from a background thread would appear in no cell."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_CATCHING = threading.RLock()  # the warnings' filters are shared between threads


@contextmanager
def warnings_into(notes: list[str]) -> Iterator[None]:
    with _CATCHING, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        finally:
            notes += [str(item.message) for item in caught if item.category is UserWarning]
