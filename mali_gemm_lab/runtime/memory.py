"""Device buffers for the plans that share one set of inputs."""

from collections.abc import Mapping

import numpy as np
import pyopencl as cl

from mali_gemm_lab.core.plan import Buffer
from mali_gemm_lab.runtime.discovery import Device

# As floats these bytes are NaN, which no check accepts and which spreads through any sum.
POISON = 0xFF
_CHANNEL_TYPES = {2: cl.channel_type.HALF_FLOAT, 4: cl.channel_type.FLOAT}


class Workspace:
    """Uploads each input once per layout, and reuses the other buffers from plan to plan.

    Buffers that are not inputs start each plan filled with the byte `fill`, and have `guard` more
    bytes after their end.
    """

    def __init__(
        self, device: Device, inputs: Mapping[str, np.ndarray], fill: int = POISON, guard: int = 0
    ) -> None:
        self.device = device
        self._inputs = inputs
        self._fill = fill
        self._guard = guard
        self._uploaded: dict[str, tuple[Buffer, cl.Buffer]] = {}
        self._scratch: dict[str, cl.Buffer] = {}

    def acquire(self, buffer: Buffer) -> cl.Buffer:
        return self._input(buffer) if buffer.name in self._inputs else self._blank(buffer)

    def drop_damaged_inputs(self) -> bool:
        """Whether a kernel has written into an input. The next plan gets that one afresh."""
        damaged = []
        for name, (buffer, memory) in self._uploaded.items():
            found = np.empty(memory.size, np.uint8)
            cl.enqueue_copy(self.device.queue, found, memory)
            if not np.array_equal(found, self._contents(buffer).ravel().view(np.uint8)):
                damaged.append(name)
        for name in damaged:
            del self._uploaded[name]
        return bool(damaged)

    def _contents(self, buffer: Buffer) -> np.ndarray:
        array = self._inputs[buffer.name].reshape(buffer.shape)
        if buffer.padded_shape != buffer.shape:
            array, unpadded = np.zeros(buffer.padded_shape, buffer.dtype), array
            array[..., : buffer.shape[-1]] = unpadded
        return np.ascontiguousarray(array, buffer.dtype)

    def _input(self, buffer: Buffer) -> cl.Buffer:
        held = self._uploaded.get(buffer.name)
        if held is None or held[0].padded_shape != buffer.padded_shape:
            flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
            held = (buffer, cl.Buffer(self.device.context, flags, hostbuf=self._contents(buffer)))
            self._uploaded[buffer.name] = held
        return held[1]

    def _blank(self, buffer: Buffer) -> cl.Buffer:
        size = buffer.nbytes + self._guard
        memory = self._scratch.get(buffer.name)
        if memory is None or memory.size < size:
            memory = cl.Buffer(self.device.context, cl.mem_flags.READ_WRITE, size)
            self._scratch[buffer.name] = memory
        # Drivers fill pattern by pattern, so the longest that divides the size is the fastest.
        pattern = np.full(min(size & -size, 128), self._fill, np.uint8)
        cl.enqueue_fill_buffer(self.device.queue, memory, pattern, 0, size)
        return memory

    def image(self, buffer: Buffer, memory: cl.Buffer) -> cl.Image:
        *rows, pitch = buffer.padded_shape
        # pyopencl's create_image refuses a 2-D image over a buffer; a descriptor can ask for one.
        descriptor = cl.ImageDescriptor()
        descriptor.image_type = cl.mem_object_type.IMAGE2D
        descriptor.shape = (buffer.shape[-1] // 4, int(np.prod(rows)), 1)
        descriptor.pitches = (pitch * buffer.dtype.itemsize, 0)
        descriptor.buffer = memory
        pixel = cl.ImageFormat(cl.channel_order.RGBA, _CHANNEL_TYPES[buffer.dtype.itemsize])
        return cl.Image(self.device.context, cl.mem_flags.READ_ONLY, pixel, desc=descriptor)

    def read(self, buffer: Buffer) -> tuple[np.ndarray, bool]:
        """What the kernels left in a buffer, and whether its guard is untouched."""
        raw = np.empty(buffer.nbytes + self._guard, np.uint8)
        cl.enqueue_copy(self.device.queue, raw, self._scratch[buffer.name])
        array = raw[: buffer.nbytes].view(buffer.dtype).reshape(buffer.padded_shape)
        return array[..., : buffer.shape[-1]], bool((raw[buffer.nbytes :] == self._fill).all())
