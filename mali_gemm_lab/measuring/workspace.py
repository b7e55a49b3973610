"""Device memory for the plans that share one set of inputs."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.measuring.buffer_contents import Piece, array_pieces, guard_bytes, guard_pieces
from mali_gemm_lab.measuring.executor import Area, Executor, Pending, Span, Write

# As floats these bytes are NaN, which no check accepts and which spreads through any sum.
POISON = 0xFF
# Drivers fill a multiple of this many bytes fastest.
_FILL_STEP = 128
_SMALL_GAP_BYTES = 2**16


class _Held(NamedTuple):
    area: Area
    buffer: Buffer  # what the area holds now
    after: int  # bytes of guard zone


def _neighbours(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """Group pieces that lie so close together that one download of them all is faster."""
    runs: list[list[Piece]] = []
    for piece in pieces:
        last = runs[-1][-1] if runs else None
        if last and last.buffer is piece.buffer and 0 <= piece.start - last.end <= _SMALL_GAP_BYTES:
            runs[-1].append(piece)
        else:
            runs.append([piece])
    return runs


def _write(piece: Piece) -> Write:
    return Write(Span(piece.buffer.name, piece.start, piece.data.size), piece.data)


class Workspace:
    """Uploads each input once per layout, and reuses the other buffers from plan to plan.

    Buffers that are not inputs start each plan filled with the byte `fill`. If `guarded`, every
    buffer lies between two guard zones, which show a write outside it.
    """

    def __init__(
        self,
        executor: Executor,
        inputs: Mapping[str, np.ndarray],
        fill: int = POISON,
        guarded: bool = False,
    ) -> None:
        self.executor, self.inputs = executor, inputs
        self._fill, self._guarded = fill, guarded
        self._held: dict[str, _Held] = {}

    def clear(self) -> None:
        self.executor.free(list(self._held))
        self._held.clear()

    def bytes_to_allocate(self, plan: Plan) -> int:
        return sum(buffer.nbytes for buffer in plan.buffers if not self._serves(buffer, plan))

    def set_up(self, plan: Plan) -> None:
        """Make the plan's buffers ready for its first launch."""
        new: dict[str, Area] = {}
        for buffer in plan.buffers:
            before, after = self._guard_sizes(buffer, plan)
            if not self._serves(buffer, plan):
                new[buffer.name] = Area(buffer.name, buffer.nbytes + after, before)
            area = new.get(buffer.name) or self._held[buffer.name].area
            self._held[buffer.name] = _Held(area, buffer, after)
        self.executor.allocate(list(new.values()))
        changed = (b for b in plan.buffers if b.name in new or b.name not in self.inputs)
        self.executor.upload(write for buffer in changed for write in self._contents(buffer))

    def _contents(self, buffer: Buffer) -> Iterable[Write]:
        if buffer.name in self.inputs:
            yield from map(_write, array_pieces(buffer, self.inputs[buffer.name]))
        else:
            size = min(round_up(buffer.nbytes, _FILL_STEP), self._held[buffer.name].area.size)
            yield Write(Span(buffer.name, 0, size), self._fill)
        yield from map(_write, self.guards(buffer))

    def _guard_sizes(self, buffer: Buffer, plan: Plan) -> tuple[int, int]:
        """The bytes before and after a buffer. They shrink to fit the largest allocation."""
        device = self.executor.info
        size = round_up(guard_bytes(buffer), device.sub_buffer_align_bytes) if self._guarded else 0
        spare = max(device.max_buffer_bytes - buffer.nbytes, 0)
        # An image over a sub-buffer has further rules of alignment, which differ by driver.
        plain = buffer.name in plan.image_buffers or spare < 2 * size
        return 0 if plain else size, min(size, spare)

    def _serves(self, buffer: Buffer, plan: Plan) -> bool:
        held, (before, after) = self._held.get(buffer.name), self._guard_sizes(buffer, plan)
        if held is None or held.area.before != before:
            return False
        if buffer.name in self.inputs:
            return held.buffer.padded_shape == buffer.padded_shape
        return held.area.size >= buffer.nbytes + after

    def guards(self, buffer: Buffer) -> list[Piece]:
        held = self._held[buffer.name]
        return guard_pieces(buffer, held.area.before, held.after)

    def write(self, buffer: Buffer, array: np.ndarray) -> None:
        self.executor.upload(map(_write, array_pieces(buffer, array)))

    def read(self, buffer: Buffer) -> Pending[np.ndarray]:
        """What the kernels left in a buffer."""
        arrived = self.executor.download([Span(buffer.name, 0, buffer.nbytes)])
        shape, width = buffer.padded_shape, buffer.shape[-1]
        return lambda: arrived()[0].view(buffer.dtype).reshape(shape)[..., :width]

    def read_pieces(self, places: Sequence[Piece]) -> Pending[list[np.ndarray]]:
        """The bytes that the device now has in the places of these pieces."""
        runs = _neighbours(places)
        spans = [Span(r[0].buffer.name, r[0].start, r[-1].end - r[0].start) for r in runs]
        arrived = self.executor.download(spans)
        return lambda: [
            data[piece.start - span.start : piece.end - span.start]
            for run, span, data in zip(runs, spans, arrived(), strict=True)
            for piece in run
        ]
