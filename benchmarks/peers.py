"""The lab's kernels and the libraries that they are timed against, all timed in the same way:
many calls back to back, by the wall clock, divided. On a GPU the calls queue up behind a kernel
that only waits, so that the host's time to issue them is not counted."""

import ctypes
import ctypes.util
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyopencl as cl
from threadpoolctl import threadpool_info

from mali_gemm_lab import Problem
from mali_gemm_lab.backends.opencl import Device
from mali_gemm_lab.core.plan import Plan, Program
from mali_gemm_lab.measuring.execution import Execution
from mali_gemm_lab.measuring.workspace import Workspace

Inputs = dict[str, np.ndarray]
# A contender is a function that times so many calls, in microseconds each, and its result.
Contender = tuple[Callable[[int], float], np.ndarray]

HOLD_S_PER_CALL = 100e-6
# OpenBLAS's threads spin after a call, and would slow whatever is timed next.
SPIN_DOWN_S = 0.12
_HELPERS = Program("""
kernel void empty(void) {}
kernel void hold(global uint *out, int steps) {
    uint x = out[0];
    for (int i = 0; i < steps; ++i) x = x * x + 1;
    out[0] = x;
}""")


def _handle(item: object) -> ctypes.c_void_p:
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

    def time_us(self, call: Callable[[], None], calls: int) -> float:
        call()
        self.queue.finish()
        start, held = time.perf_counter(), None
        if self.device.info.kind == "gpu":
            held = self._hold(int(calls * HOLD_S_PER_CALL * self._steps_per_s))
        for _ in range(calls):
            call()
        self.queue.flush()
        # Where the host was too slow to get ahead, the whole time after the hold counts.
        if held and held.command_execution_status == cl.command_execution_status.COMPLETE:
            start += calls * HOLD_S_PER_CALL
        elif held:
            held.wait()
            start = time.perf_counter()
        self.queue.finish()
        return (time.perf_counter() - start) / calls * 1e6

    def _timer(self, launches: list) -> Callable[[int], float]:
        prepared = [
            (_handle(self.queue), _handle(kernel), 3, None, *map(_sizes, sizes), 0, None, None)
            for kernel, sizes in launches
        ]

        def call() -> None:
            for arguments in prepared:
                if status := self._library.clEnqueueNDRangeKernel(*arguments):
                    raise RuntimeError(f"a launch failed with status {status}")

        return lambda calls: self.time_us(call, calls)

    def empty_us(self) -> float:
        return self._timer([(self._helpers.kernel("empty"), ((1, 1, 1), None))])(200)

    def contender(self, plan: Plan, inputs: Inputs, with_packing: bool = False) -> Contender:
        executor = self.device.executor()
        execution = Execution(Workspace(executor, inputs), plan)
        prepare, call = (executor.bind(execution.plan, phase) for phase in ("prepare", "run"))
        timed = prepare + call if with_packing else call
        timer = self._timer([(launch.kernel, launch.sizes) for launch in timed])

        def run(calls: int) -> float:
            # Contenders may share a kernel object, so each turn sets its arguments again.
            executor.enqueue(prepare + call)
            return timer(calls)

        run(1)
        return run, execution.result()


class NumpyBlas:
    name = "NumPy"

    def __init__(self) -> None:
        [blas, *_] = (pool for pool in threadpool_info() if pool["user_api"] == "blas")
        self.about = (
            f"NumPy {np.__version__} with {blas['internal_api']} {blas['version']}, "
            f"{blas.get('architecture', 'unknown')} kernel, {blas['num_threads']} threads"
        )

    def contender(self, problem: Problem, inputs: Inputs) -> Contender:
        a, b = inputs["a"], inputs["b"]
        dst = np.matmul(a, b)

        def run(calls: int) -> float:
            np.matmul(a, b, out=dst)
            start = time.perf_counter()
            for _ in range(calls):
                np.matmul(a, b, out=dst)
            seconds = time.perf_counter() - start
            time.sleep(SPIN_DOWN_S)
            return seconds / calls * 1e6

        return run, dst


class Cublas:
    name = "cuBLAS"

    def __init__(self) -> None:
        import torch

        torch.backends.cuda.matmul.allow_tf32 = False
        self._torch = torch
        self._cycles_per_s = 2e9
        empty_us = self._time_us(lambda: torch.cuda._sleep(0), 200)
        self.about = (
            f"cuBLAS through PyTorch {torch.__version__}, FP32 without TF32; "
            f"an empty kernel takes {empty_us:.1f} us"
        )

    def _time_us(self, call: Callable[[], object], calls: int) -> float:
        cuda = self._torch.cuda
        call()
        cuda.synchronize()
        held = cuda.Event()
        cuda._sleep(int(calls * HOLD_S_PER_CALL * self._cycles_per_s))
        held.record()
        for _ in range(calls):
            call()
        held.synchronize()
        start = time.perf_counter()
        cuda.synchronize()
        return (time.perf_counter() - start) / calls * 1e6

    def contender(self, problem: Problem, inputs: Inputs) -> Contender:
        torch = self._torch
        a, b = (torch.from_numpy(inputs[name]).cuda().squeeze(0) for name in "ab")
        dst = torch.matmul(a, b)
        result = dst.cpu().numpy().reshape(problem.batch, problem.m, problem.n)
        return lambda calls: self._time_us(lambda: torch.matmul(a, b, out=dst), calls), result


class Clblast:
    name = "CLBlast"
    _ROW_MAJOR, _NOT_TRANSPOSED = 101, 111

    def __init__(self, opencl: OpenCL) -> None:
        path = os.environ.get("CLBLAST_LIBRARY") or ctypes.util.find_library("clblast")
        if not path:
            raise OSError("CLBlast is not installed")
        self._library, self._opencl = ctypes.CDLL(path), opencl
        self.about = f"CLBlast ({Path(path).name}) with its built-in parameters, not tuned"

    def contender(self, problem: Problem, inputs: Inputs) -> Contender:
        size, queue = ctypes.c_size_t, self._opencl.queue
        m, n, k, batch = problem.m, problem.n, problem.k, problem.batch
        dst = np.zeros((batch, m, n), np.float32)
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        memory = [
            cl.Buffer(queue.context, flags, hostbuf=x) for x in (inputs["a"], inputs["b"], dst)
        ]
        a, b, c = (
            (_handle(buffer), size(0), size(cols), *([size(rows * cols)] if batch > 1 else []))
            for buffer, rows, cols in zip(memory, (m, k, m), (k, n, n), strict=True)
        )
        layout = (
            self._ROW_MAJOR,
            self._NOT_TRANSPOSED,
            self._NOT_TRANSPOSED,
            *map(size, (m, n, k)),
        )
        product = (*layout, ctypes.c_float(1), *a, *b, ctypes.c_float(0), *c)
        on = (ctypes.byref(_handle(queue)), None)
        if batch > 1:
            function, arguments = (
                self._library.CLBlastSgemmStridedBatched,
                (*product, size(batch), *on),
            )
        else:
            # With room of its own for padded copies, it need not allocate on every call.
            padded = sum((x + 256) * (y + 256) for x, y in ((m, k), (k, n), (m, n)))
            memory.append(cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 4 * padded))
            function = self._library.CLBlastSgemmWithTempBuffer
            arguments = (*product, *on, _handle(memory[-1]))

        def call(keep: list = memory) -> None:
            if status := function(*arguments):
                raise RuntimeError(f"CLBlast failed with status {status}")

        call()
        cl.enqueue_copy(queue, dst, memory[2])
        return lambda calls: self._opencl.time_us(call, calls), dst


def peers_for(opencl: OpenCL) -> list:
    """Those that are installed and run on this device; NumPy where there is no other."""
    info, peers = opencl.device.info, []
    if "NVIDIA" in info.platform:
        with suppress(ImportError):
            peers.append(Cublas())
    if info.kind == "gpu":
        with suppress(OSError):
            peers.append(Clblast(opencl))
    return peers or [NumpyBlas()]
