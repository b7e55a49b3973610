"""How `gemm.py` times the lab's kernels and their peers alike: many calls back to back, by the wall
clock, divided. On a GPU the calls queue up behind a kernel that only waits, so that the host's time
to issue them is not counted."""

import ctypes
import time
from collections.abc import Callable

import numpy as np
import pyopencl as cl

from mali_gemm_lab.backends.opencl import Device
from mali_gemm_lab.core.plan import Plan, Program
from mali_gemm_lab.measuring.execution import Execution
from mali_gemm_lab.measuring.workspace import Workspace

Inputs = dict[str, np.ndarray]
# A contender is a function that times so many calls, in microseconds each, and its result.
Contender = tuple[Callable[[int], float], np.ndarray]

HOLD_S_PER_LAUNCH = 20e-6
_HELPERS = Program("""
kernel void empty(void) {}
kernel void hold(global uint *out, int steps) {
    uint x = out[0];
    for (int i = 0; i < steps; ++i) x = x * x + 1;
    out[0] = x;
}""")


def warm_up_calls(calls: int) -> int:
    """Before a turn, so that threads wake and caches fill."""
    return 1 + calls // 4


def handle(item: object) -> ctypes.c_void_p:
    return ctypes.c_void_p(item.int_ptr)


def _sizes(values: tuple[int, ...] | None) -> object:
    return values and (ctypes.c_size_t * 3)(*values)


class OpenCL:
    """A queue without profiling, and launches without events, as a program in use has them."""

    def __init__(self, measured: Device) -> None:
        self.device = Device(measured.handle)
        self.queue = self.device.queue = cl.CommandQueue(self.device.context)
        self._library = ctypes.CDLL(cl._cl.__file__)
        self._helpers = self.device.programs.get(_HELPERS)
        self._scratch = cl.Buffer(self.device.context, cl.mem_flags.READ_WRITE, 4)
        self._hold(1).wait()
        start = time.perf_counter()
        self._hold(2_000_000).wait()
        self._steps_per_s = 2_000_000 / (time.perf_counter() - start)

    def _hold(self, steps: int) -> cl.Event:
        kernel = self._helpers.kernel("hold")
        kernel.set_args(self._scratch, np.int32(steps))
        return cl.enqueue_nd_range_kernel(self.queue, kernel, (1,), None)

    def time_us(self, call: Callable[[], None], calls: int, launches: int) -> float:
        for _ in range(warm_up_calls(calls)):
            call()
        steps = int((calls * launches + 2) * HOLD_S_PER_LAUNCH * self._steps_per_s)
        for longer in (1, 4, 16):
            self.queue.finish()
            start = time.perf_counter()
            held = self._hold(steps * longer) if self.device.info.kind == "gpu" else None
            for _ in range(calls):
                call()
            self.queue.flush()
            if held and held.command_execution_status == cl.command_execution_status.COMPLETE:
                continue  # the host did not get ahead
            if held:
                held.wait()
                start = time.perf_counter()
            self.queue.finish()
            return (time.perf_counter() - start) / calls * 1e6
        raise RuntimeError(
            "the host cannot queue these calls ahead of the GPU, so they are untimed"
        )

    def _timer(self, launches: list) -> Callable[[int], float]:
        prepared = [
            (handle(self.queue), handle(kernel), 3, None, *map(_sizes, sizes), 0, None, None)
            for kernel, sizes in launches
        ]

        def call() -> None:
            for arguments in prepared:
                if status := self._library.clEnqueueNDRangeKernel(*arguments):
                    raise RuntimeError(f"a launch failed with status {status}")

        return lambda calls: self.time_us(call, calls, len(launches))

    def empty_us(self) -> float:
        return self._timer([(self._helpers.kernel("empty"), ((1, 1, 1), None))])(200)

    def workspace(self, inputs: Inputs) -> Workspace:
        return Workspace(self.device.executor(), inputs)

    def timer(self, execution: Execution, with_packing: bool = False) -> Callable[[int], float]:
        executor = execution.executor
        prepare, call = (executor.bind(execution.plan, phase) for phase in ("prepare", "run"))
        timed = prepare + call if with_packing else call
        executor.enqueue(prepare)
        timer = self._timer([(launch.kernel, launch.sizes) for launch in timed])

        def run(calls: int) -> float:
            # Contenders may share a kernel object, so each turn sets its arguments again.
            executor.enqueue(timed)
            return timer(calls)

        return run

    def contender(self, plan: Plan, inputs: Inputs, with_packing: bool = False) -> Contender:
        execution = Execution(self.workspace(inputs), plan)
        run = self.timer(execution, with_packing)
        run(1)
        return run, execution.result()
