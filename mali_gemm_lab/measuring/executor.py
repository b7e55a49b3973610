"""What measuring needs of a device. Each backend implements it.

The calls are few, each carries a batch of plain data, and none returns a handle. A device at the
far end of a cable therefore pays for few round trips. Launches and downloads give a `Pending`
value, so that several of them share one.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo, MemoryLimit
from mali_gemm_lab.core.plan import Phase, Plan

_LONGEST_FILL_PATTERN = 128
_Value = TypeVar("_Value")
# Call it to wait for the value. The work is done in its turn, whether or not anyone waits.
Pending = Callable[[], _Value]


class BuildFailed(RuntimeError):
    """The compiler rejected a program. The message has its log."""


class DriverError(RuntimeError):
    """The driver reported an error. The executor may be unusable afterwards."""


class Area(NamedTuple):
    """The device memory behind the plan's buffer of the same name.

    Kernels are given the `size` bytes from offset 0. The `before` bytes in front of them have
    negative offsets, and only uploads and downloads may reach them.
    """

    name: str
    size: int
    before: int = 0


class Span(NamedTuple):
    area: str
    start: int
    size: int


class Write(NamedTuple):
    """Bytes for a span. A single number stands for that byte, repeated."""

    span: Span
    data: np.ndarray | int


def fill_pattern(span: Span, byte: int) -> np.ndarray:
    """Drivers fill pattern by pattern, so this is the longest that divides the span."""
    _, start, size = span
    return np.full(min(size & -size, start & -start or size, _LONGEST_FILL_PATTERN), byte, np.uint8)


class KernelLimits(NamedTuple):
    largest_group: int
    private_bytes: int


class Reading(NamedTuple):
    """The fields of the same names in a Result. None and "" mean unknown."""

    clock_mhz: float | None = None
    governor: str = ""
    temperature_c: float | None = None
    throttled: bool | None = None


class Executor(Protocol):
    """One device, with its own named areas of memory. Calls take effect in order.

    Any call may raise DriverError, or MemoryError if the device or its machine has no room. The
    error may instead come from the next wait.
    """

    @property
    def info(self) -> DeviceInfo: ...

    def build(self, plan: Plan) -> list[int]:
        """Return the largest work-group that each launch's kernel allows, or raise BuildFailed."""

    def allocate(self, areas: Sequence[Area]) -> None:
        """Make these areas, after freeing any that have the same names."""

    def free(self, names: Sequence[str]) -> None: ...

    def upload(self, writes: Iterable[Write]) -> None: ...

    def download(self, spans: Sequence[Span]) -> Pending[list[np.ndarray]]:
        """Return a writable array of bytes for each span."""

    def launch(self, plan: Plan, phase: Phase, calls: int) -> Pending[list[float]]:
        """Run the launches of a phase `calls` times in a row, with exactly the plan's sizes.

        Return the microseconds of every launch, in order, as the device's own timer gives them.
        """

    def read_sensors(self) -> Reading: ...

    def memory_limits(self) -> Sequence[MemoryLimit]:
        """Return how much more memory the device's machine would give this executor now."""
