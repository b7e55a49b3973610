"""Device buffers for the plans that share one set of inputs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyopencl as cl

from mali_gemm_lab.backends.opencl.discovery import Device
from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.measuring.buffer_contents import Piece, array_pieces, guard_bytes, guard_pieces

# As floats these bytes are NaN, which no check accepts and which spreads through any sum.
POISON = 0xFF
_LONGEST_FILL_PATTERN = 128
_SMALL_GAP_BYTES = 2**16
_CHANNEL_TYPES = {2: cl.channel_type.HALF_FLOAT, 4: cl.channel_type.FLOAT}


@dataclass
class _Allocation:
    buffer: Buffer  # what it holds now
    whole: cl.Buffer
    argument: cl.Buffer  # what kernels are given: all but the first `before` bytes
    before: int
    after: int


def _neighbours(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Runs of pieces that lie so close that one copy of them all is the faster."""
    runs: list[list[Piece]] = []
    for piece in pieces:
        last = runs[-1][-1] if runs else None
        if last and last.buffer is piece.buffer and 0 <= piece.start - last.end <= _SMALL_GAP_BYTES:
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return runs


class Workspace:
    """Uploads each input once per layout, and reuses the other buffers from plan to plan.

    Buffers that are not inputs start each plan filled with the byte `fill`. If `guarded`, every
    buffer lies between two guard zones, which show a write outside it.
    """

    def __init__(
        self,
        device: Device,
        inputs: Mapping[str, np.ndarray],
        fill: int = POISON,
        guarded: bool = False,
    ) -> None:
        self.device = device
        self._inputs = inputs
        self._fill = fill
        self._guarded = guarded
        self._held: dict[str, _Allocation] = {}

    def clear(self) -> None:
        self._held.clear()

    def bytes_to_allocate(self, plan: Plan) -> int:
        return sum(buffer.nbytes for buffer in plan.buffers if not self._serves(buffer, plan))

    def acquire(self, plan: Plan) -> dict[str, cl.Buffer]:
        """The plan's buffers by name, ready for its first launch."""
        for buffer in plan.buffers:
            before, after = self._guard_sizes(buffer, plan)
            is_new = not self._serves(buffer, plan)
            if is_new:
                self._held.pop(buffer.name, None)  # first, or both would need room at once
                self._held[buffer.name] = self._allocate(buffer, before, after)
            held = self._held[buffer.name]
            held.buffer, held.after = buffer, after
            if buffer.name not in self._inputs:
                self._blank(held)
                self.upload(self.guards(buffer))
            elif is_new:
                self.upload(array_pieces(buffer, self._inputs[buffer.name]))
                self.upload(self.guards(buffer))
        return {buffer.name: self._held[buffer.name].argument for buffer in plan.buffers}

    def _guard_sizes(self, buffer: Buffer, plan: Plan) -> tuple[int, int]:
        """The bytes before and after a buffer. They shrink to fit the largest allocation."""
        alignment = self.device.info.sub_buffer_align_bytes
        size = round_up(guard_bytes(buffer), alignment) if self._guarded else 0
        spare = max(self.device.info.max_buffer_bytes - buffer.nbytes, 0)
        # An image over a sub-buffer has further rules of alignment, which differ by driver.
        plain = buffer.name in plan.image_buffers or spare < 2 * size
        return 0 if plain else size, min(size, spare)

    def _serves(self, buffer: Buffer, plan: Plan) -> bool:
        held, (before, after) = self._held.get(buffer.name), self._guard_sizes(buffer, plan)
        if held is None or held.before != before:
            return False
        if buffer.name in self._inputs:
            return held.buffer.padded_shape == buffer.padded_shape
        return held.argument.size >= buffer.nbytes + after

    def _allocate(self, buffer: Buffer, before: int, after: int) -> _Allocation:
        size = buffer.nbytes + after
        whole = cl.Buffer(self.device.context, cl.mem_flags.READ_WRITE, before + size)
        argument = whole.get_sub_region(before, size) if before else whole
        return _Allocation(buffer, whole, argument, before, after)

    def _blank(self, held: _Allocation) -> None:
        # Drivers fill pattern by pattern, so the longest that divides the size is the fastest.
        size = min(round_up(held.buffer.nbytes, _LONGEST_FILL_PATTERN), held.argument.size)
        pattern = np.full(min(size & -size, _LONGEST_FILL_PATTERN), self._fill, np.uint8)
        cl.enqueue_fill_buffer(self.device.queue, held.whole, pattern, held.before, size)

    def guards(self, buffer: Buffer) -> list[Piece]:
        held = self._held[buffer.name]
        return guard_pieces(buffer, held.before, held.after)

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

    def upload(self, pieces: Iterable[Piece]) -> None:
        for buffer, start, data in pieces:
            held = self._held[buffer.name]
            cl.enqueue_copy(self.device.queue, held.whole, data, dst_offset=held.before + start)

    def download(self, places: Sequence[Piece]) -> list[np.ndarray]:
        """The bytes that the device now has in the places of these pieces."""
        queue, found, copies = self.device.queue, [], []
        for run in _neighbours(places):
            held, start = self._held[run[0].buffer.name], run[0].start
            span, offset = np.empty(run[-1].end - start, np.uint8), held.before + start
            copies.append(
                cl.enqueue_copy(queue, span, held.whole, src_offset=offset, is_blocking=False)
            )
            found += [span[piece.start - start : piece.end - start] for piece in run]
        cl.wait_for_events(copies)
        return found

    def read(self, buffer: Buffer) -> np.ndarray:
        """What the kernels left in a buffer."""
        held, array = self._held[buffer.name], np.empty(buffer.padded_shape, buffer.dtype)
        cl.enqueue_copy(self.device.queue, array, held.whole, src_offset=held.before)
        return array[..., : buffer.shape[-1]]
