"""The `Executor` of a remote device. Only asking for a value waits for the link."""

import math
import struct
import weakref
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mali_gemm_lab.backends.remote import blobs, wire
from mali_gemm_lab.backends.remote.connection import Connection
from mali_gemm_lab.backends.remote.link import BadReply
from mali_gemm_lab.core.device import DeviceInfo, MemoryLimit
from mali_gemm_lab.core.plan import Image, Launch, Phase, Plan
from mali_gemm_lab.measuring.executor import (
    Area,
    DriverError,
    Pending,
    Reading,
    Span,
    Write,
    fill_pattern,
)
from mali_gemm_lab.measuring.machine.memory_limits import memory_limits

# Asking how much memory is free costs a round trip.
_UNCHECKED_ALLOCATION_BYTES = 2**25
_SPARE_BYTES = 2**27  # for the agent's blobs, and to keep the system from killing it


def _give_back(numbers: dict[str, int], dropped: list[int]) -> None:
    dropped += numbers.values()


def _pieces(size: int) -> Iterator[slice]:
    return (slice(at, min(at + blobs.MOST_BYTES, size)) for at in range(0, size, blobs.MOST_BYTES))


class RemoteExecutor:
    """The executors of one device share its agent and its built programs, but no memory."""

    def __init__(self, connection: Connection, info: DeviceInfo) -> None:
        self.info = info
        self._connection, self._link = connection, connection.link
        self._numbers: dict[str, int] = {}
        self._areas: dict[str, Area] = {}
        # The collector may run in the middle of a request, so it must not make one.
        weakref.finalize(self, _give_back, self._numbers, connection.dropped_buffers)

    def build(self, plan: Plan) -> list[int]:
        with self._link.lock:
            limits = self._connection.programs.limits
            return [limits(launch.program, launch.kernel).largest_group for launch in plan.launches]

    def allocate(self, areas: Sequence[Area]) -> None:
        with self._link.lock:
            self._release([area.name for area in areas])
            size = sum(area.before + area.size for area in areas)
            # Some drivers abort when they cannot allocate, and Android kills.
            if size >= _UNCHECKED_ALLOCATION_BYTES and (
                self.info.is_mali or self.info.kind == "cpu"
            ):
                free = self._connection.files.memory_bytes()
                if size + _SPARE_BYTES > free:
                    raise MemoryError(f"the device has only {free / 2**20:,.0f} MiB available")
            for area in areas:
                if not self._connection.unused_buffers:
                    raise DriverError("the agent has no more buffers to give")
                number = self._connection.unused_buffers.pop()
                self._numbers[area.name], self._areas[area.name] = number, area
                request = wire.u32(number) + wire.u64(area.before, area.size)
                self._link.post(wire.Opcode.ALLOCATE_BUFFER, request)

    def free(self, names: Sequence[str]) -> None:
        with self._link.lock:
            self._release(names)
            self._link.send_soon()

    def _release(self, names: Sequence[str]) -> None:
        dropped = self._connection.dropped_buffers
        dropped += [self._numbers.pop(name) for name in names if name in self._numbers]
        while dropped:
            number = dropped.pop()
            self._link.post(wire.Opcode.ALLOCATE_BUFFER, wire.u32(number) + wire.u64(0, 0))
            self._connection.unused_buffers.append(number)

    def _place(self, span: Span) -> tuple[int, int]:
        return self._numbers[span.area], self._areas[span.area].before + span.start

    def upload(self, writes: Iterable[Write]) -> None:
        with self._link.lock:
            for span, data in writes:
                number, offset = self._place(span)
                if isinstance(data, int):
                    pattern = wire.counted(fill_pattern(span, data).tobytes())
                    request = wire.u32(number) + wire.u64(offset, span.size) + pattern
                    self._link.post(wire.Opcode.FILL_BUFFER, request)
                    continue
                for piece in _pieces(span.size):
                    self._connection.blobs.write(
                        number, offset + piece.start, data[piece].tobytes()
                    )

    def download(self, spans: Sequence[Span]) -> Pending[list[np.ndarray]]:
        read = self._connection.blobs.read
        with self._link.lock:
            asked = [
                [read(number, offset + p.start, p.stop - p.start) for p in _pieces(span.size)]
                for span in spans
                for number, offset in [self._place(span)]
            ]
        return lambda: [
            np.frombuffer(bytearray().join(piece() for piece in pieces), np.uint8)
            for pieces in asked
        ]

    def launch(self, plan: Plan, phase: Phase, calls: int) -> Pending[list[float]]:
        if not (launches := plan.launches_of(phase)):
            return list
        size = 8 * calls * len(launches)

        def durations_us(data: bytes) -> list[float]:
            if len(data) != size:
                raise BadReply("too few times")
            return (np.frombuffer(data, "<i8") / 1000).tolist()

        with self._link.lock:
            request = wire.u32(calls, len(launches))
            request += b"".join(self._encoded(plan, launch) for launch in launches)
            return self._link.ask(wire.Opcode.LAUNCH_KERNELS, request, size, durations_us)

    def _encoded(self, plan: Plan, launch: Launch) -> bytes:
        parts = [
            wire.u32(self._connection.programs.get(launch.program)) + wire.text(launch.kernel),
            wire.u64(*launch.global_size, *launch.local_size) + wire.u32(len(launch.args)),
        ]
        for value in launch.args:
            if isinstance(value, str):
                parts.append(wire.u32(wire.Argument.BUFFER, self._numbers[value]))
            elif isinstance(value, Image):
                buffer = plan.buffer(value.buffer)
                (*rows, pitch), element = buffer.padded_shape, buffer.dtype.itemsize
                shape = wire.u64(element, buffer.shape[-1] // 4, math.prod(rows), pitch * element)
                parts.append(wire.u32(wire.Argument.IMAGE, self._numbers[buffer.name]) + shape)
            else:
                number = struct.pack("<f" if isinstance(value, float) else "<i", value)
                parts.append(wire.u32(wire.Argument.NUMBER) + number)
        return b"".join(parts)

    def read_sensors(self) -> Reading:
        return self._connection.sensors.read()

    def memory_limits(self) -> Sequence[MemoryLimit]:
        """The operands and the checks are on this machine. `allocate` looks at the device's."""
        return memory_limits()
