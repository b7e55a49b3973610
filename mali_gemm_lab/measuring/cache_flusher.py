"""Empty a device's caches before a cold launch."""

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Buffer, Launch, Plan, Program
from mali_gemm_lab.measuring.executor import Area, Executor

_MIB = 2**20
# A fill can bypass the caches. Reading and writing every line cannot.
_TOUCH = Program("kernel void touch(global uint4 *lines) { lines[get_global_id(0)] += 1; }")


def _flush_bytes(device: DeviceInfo) -> int:
    """Twice the last-level cache. Drivers report a smaller one, or none, so there are floors."""
    floor = 128 * _MIB if device.kind == "gpu" and not device.is_mali else 16 * _MIB
    wanted = min(max(2 * device.cache_bytes, floor), 512 * _MIB, device.max_buffer_bytes)
    return wanted // _MIB * _MIB


class CacheFlusher:
    def __init__(self, executor: Executor) -> None:
        self._executor, size = executor, _flush_bytes(executor.info)
        lines = Buffer("cache_lines", (size,), np.dtype(np.uint8))
        launch = Launch("touch", _TOUCH, "touch", (lines.name,), (size // 16, 1, 1))
        self._plan = Plan((lines,), (launch,))
        executor.build(self._plan)
        executor.allocate([Area(lines.name, size)])

    def flush(self) -> None:
        self._executor.launch(self._plan, "run", 1)
