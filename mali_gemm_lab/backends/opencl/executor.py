"""The `Executor` of an OpenCL device on this machine."""

import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyopencl as cl

from mali_gemm_lab.core.device import DeviceInfo, MemoryLimit
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Buffer, Image, Launch, Phase, Plan, Sizes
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
from mali_gemm_lab.measuring.machine.sensors import Sensors

if TYPE_CHECKING:
    from mali_gemm_lab.backends.opencl.discovery import Device

_CHANNEL_TYPES = {2: cl.channel_type.HALF_FLOAT, 4: cl.channel_type.FLOAT}
_OUT_OF_MEMORY = (cl.status_code.OUT_OF_HOST_MEMORY, cl.status_code.MEM_OBJECT_ALLOCATION_FAILURE)


class _Memory(NamedTuple):
    whole: cl.Buffer
    argument: cl.Buffer  # what kernels are given: all but the first `before` bytes
    before: int


class BoundLaunch(NamedTuple):
    kernel: cl.Kernel
    args: tuple[cl.Buffer | cl.Image | bytes, ...]
    sizes: tuple[Sizes, Sizes | None]


@contextmanager
def _typed_errors() -> Iterator[None]:
    try:
        yield
    except cl.Error as error:
        # pyopencl's own errors, unlike the driver's, have a message in place of a code.
        if getattr(error, "code", None) in _OUT_OF_MEMORY:
            raise MemoryError(str(error)) from None
        raise DriverError(f"{type(error).__name__}: {error}") from None


def _duration_us(event: cl.Event) -> float:
    read: Callable[[Any], Any] = event.get_profiling_info
    return (read(cl.profiling_info.END) - read(cl.profiling_info.START)) / 1000


class OpenCLExecutor:
    """The executors of one device share its queue and its built programs, but no memory."""

    def __init__(self, device: "Device") -> None:
        self._device = device
        self._memory: dict[str, _Memory] = {}
        self._bound: tuple[Plan, Phase, list[BoundLaunch]] | None = None

    @property
    def info(self) -> DeviceInfo:
        return self._device.info

    @_typed_errors()
    def build(self, plan: Plan) -> list[int]:
        limit, handle = cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device.handle
        kernels: list[Any] = [self._kernel(launch) for launch in plan.launches]
        return [kernel.get_work_group_info(limit, handle) for kernel in kernels]

    def _kernel(self, launch: Launch) -> cl.Kernel:
        return self._device.programs.get(launch.program).kernel(launch.kernel)

    @_typed_errors()
    def allocate(self, areas: Sequence[Area]) -> None:
        self.free([area.name for area in areas])
        for name, size, before in areas:
            whole = cl.Buffer(self._device.context, cl.mem_flags.READ_WRITE, before + size)
            argument = whole.get_sub_region(before, size) if before else whole
            self._memory[name] = _Memory(whole, argument, before)

    def free(self, names: Sequence[str]) -> None:
        self._bound = None
        for name in names:
            self._memory.pop(name, None)

    @_typed_errors()
    def upload(self, writes: Iterable[Write]) -> None:
        queue = self._device.queue
        for span, data in writes:
            name, start, size = span
            whole, _, before = self._memory[name]
            if isinstance(data, int):
                cl.enqueue_fill_buffer(queue, whole, fill_pattern(span, data), before + start, size)
            else:
                cl.enqueue_copy(queue, whole, data, dst_offset=before + start)

    @_typed_errors()
    def download(self, spans: Sequence[Span]) -> Pending[list[np.ndarray]]:
        queue, found, copies = self._device.queue, [], []
        for name, start, size in spans:
            whole, _, before = self._memory[name]
            found.append(data := np.empty(size, np.uint8))
            copies.append(
                cl.enqueue_copy(queue, data, whole, src_offset=before + start, is_blocking=False)
            )
        cl.wait_for_events(copies)
        return lambda: found

    @_typed_errors()
    def launch(self, plan: Plan, phase: Phase, calls: int) -> Pending[list[float]]:
        if events := self.enqueue(self.bind(plan, phase) * calls):
            cl.wait_for_events(events[-1:])
        durations = list(map(_duration_us, events))
        return lambda: durations

    def bind(self, plan: Plan, phase: Phase) -> list[BoundLaunch]:
        """Turn the launches of a phase into OpenCL's objects. The latest are kept for reuse."""
        if not (self._bound and self._bound[0] is plan and self._bound[1] == phase):
            self._bound = plan, phase, [self._bind(plan, item) for item in plan.launches_of(phase)]
        return self._bound[2]

    def enqueue(self, launches: Sequence[BoundLaunch]) -> list[cl.Event]:
        # Launches may share a kernel object, which holds the arguments of its last user.
        holder: dict[int, BoundLaunch] = {}
        queue, events = self._device.queue, []
        for bound in launches:
            if holder.get(id(bound.kernel)) is not bound:
                holder[id(bound.kernel)] = bound
                for index, value in enumerate(bound.args):
                    bound.kernel.set_arg(index, value)
            events.append(cl.enqueue_nd_range_kernel(queue, bound.kernel, *bound.sizes))
        return events

    def _bind(self, plan: Plan, launch: Launch) -> BoundLaunch:
        def argument(value: str | Image | int | float) -> cl.Buffer | cl.Image | bytes:
            if isinstance(value, str):
                return self._memory[value].argument
            if isinstance(value, Image):
                return self._image(plan.buffer(value.buffer))
            return struct.pack("f" if isinstance(value, float) else "i", value)

        local = None if launch.local_size == DRIVERS_CHOICE else launch.local_size
        args = tuple(map(argument, launch.args))
        return BoundLaunch(self._kernel(launch), args, (launch.global_size, local))

    def _image(self, buffer: Buffer) -> cl.Image:
        *rows, pitch = buffer.padded_shape
        # pyopencl's create_image refuses a 2-D image over a buffer; a descriptor can ask for one.
        descriptor = cl.ImageDescriptor()
        descriptor.image_type = cl.mem_object_type.IMAGE2D
        descriptor.shape = (buffer.shape[-1] // 4, int(np.prod(rows)), 1)
        descriptor.pitches = (pitch * buffer.dtype.itemsize, 0)
        descriptor.buffer = self._memory[buffer.name].argument
        pixel = cl.ImageFormat(cl.channel_order.RGBA, _CHANNEL_TYPES[buffer.dtype.itemsize])
        return cl.Image(self._device.context, cl.mem_flags.READ_ONLY, pixel, desc=descriptor)

    @cached_property
    def _sensors(self) -> Sensors:
        return Sensors(self.info)

    def read_sensors(self) -> Reading:
        return self._sensors.read()

    def memory_limits(self) -> Sequence[MemoryLimit]:
        return memory_limits()
