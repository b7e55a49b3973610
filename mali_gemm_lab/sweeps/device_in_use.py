"""Whether this program is timing anything, for background work that would spoil the times."""

from collections.abc import Iterator
from contextlib import contextmanager

_sweeps: set[object] = set()


@contextmanager
def holding_a_device() -> Iterator[None]:
    _sweeps.add(token := object())
    try:
        yield
    finally:
        _sweeps.remove(token)


def device_is_busy() -> bool:
    """Whether any sweep, in a view or in a cell, holds a device of this machine."""
    return bool(_sweeps)
