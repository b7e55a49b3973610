"""Empty a device's caches before a cold launch."""

import pyopencl as cl

from mali_gemm_lab.backends.opencl.discovery import Device
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program

MIB = 2**20
# A fill can bypass the caches. Reading and writing every line cannot.
_TOUCH = Program("kernel void touch(global uint4 *lines) { lines[get_global_id(0)] += 1; }")


def flush_bytes(device: DeviceInfo) -> int:
    """Twice the last cache. Drivers report a smaller one, or none, so there are floors."""
    floor = 128 * MIB if device.kind == "gpu" and not device.is_mali else 16 * MIB
    wanted = min(max(2 * device.cache_bytes, floor), 512 * MIB, device.max_buffer_bytes)
    return wanted // MIB * MIB


class CacheFlusher:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._kernel = device.programs.get(_TOUCH).kernel("touch")
        self._lines = cl.Buffer(device.context, cl.mem_flags.READ_WRITE, flush_bytes(device.info))

    def flush(self) -> None:
        self._kernel.set_arg(0, self._lines)
        size = (self._lines.size // 16,)
        cl.enqueue_nd_range_kernel(self._device.queue, self._kernel, size, None).wait()
