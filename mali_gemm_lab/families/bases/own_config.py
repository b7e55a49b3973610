"""What the lab's own families share: float sums, their own work-groups, and vector widths."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Sizes
from mali_gemm_lab.core.problem import FLOAT_TYPES


class OwnConfig(Config):
    dtypes: ClassVar[tuple[str, ...]] = FLOAT_TYPES

    def local_sizes(self, device: DeviceInfo) -> Sequence[Sizes | None]:
        return [None]

    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        if self.lws is not None:
            yield f"{self.family} sets its own work-groups: leave lws out"


def lanes_of(columns: int, device: DeviceInfo) -> int:
    """The widest vector that the device has, and of which whole ones make up `columns`."""
    return next(n for n in (16, 8, 4, 2, 1) if n <= device.lanes and columns % n == 0)


def vector_registers(cpu: DeviceInfo) -> int:
    """AVX2 has 16 of them. AVX-512 and NEON have 32."""
    return 16 if cpu.vector_width == 8 else 32
