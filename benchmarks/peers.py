"""The libraries that `gemm.py` times the lab's kernels against."""

import ctypes
import ctypes.util
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyopencl as cl
from back_to_back import Contender, Inputs, OpenCL, handle, warm_up_calls

from mali_gemm_lab import Problem
from mali_gemm_lab.core.q4_layout import BLOCK, BLOCK_BYTES

# A library's threads spin after a call, and would slow whatever is timed next.
SPIN_DOWN_S = 0.12


def _timer(call: Callable[[], object]) -> Callable[[int], float]:
    def run(calls: int) -> float:
        for _ in range(warm_up_calls(calls)):
            call()
        start = time.perf_counter()
        for _ in range(calls):
            call()
        seconds = time.perf_counter() - start
        time.sleep(SPIN_DOWN_S)
        return seconds / calls * 1e6

    return run


class NumpyBlas:
    name = "NumPy"

    def __init__(self) -> None:
        from threadpoolctl import threadpool_info

        if forced := sorted(name for name in os.environ if name.startswith("OPENBLAS_")):
            raise SystemExit(f"OpenBLAS may not be at its best: unset {' and '.join(forced)}")
        [blas, *_] = (pool for pool in threadpool_info() if pool["user_api"] == "blas")
        self.about = (
            f"NumPy {np.__version__} with {blas['internal_api']} {blas['version']}, "
            f"{blas.get('architecture', 'unknown')} kernel, {blas['num_threads']} threads, "
            "with the faster layout of a constant operand"
        )

    def contender(self, problem: Problem, inputs: Inputs) -> Contender:
        a, b = inputs["a"], inputs["b"]
        dst = np.matmul(a, b)
        layouts = [b, *[b.swapaxes(1, 2).copy().swapaxes(1, 2)] * problem.rhs_constant]
        timers = [_timer(lambda b=b: np.matmul(a, b, out=dst)) for b in layouts]
        calls = min(200, max(3, round(2e9 / problem.flops)))
        return min(timers, key=lambda run: min(run(calls), run(calls))), dst


class OnnxRuntime:
    name = "ONNX Runtime"
    _COMPUTE_IN_F32 = 1

    def __init__(self, threads: int) -> None:
        import onnxruntime

        self._runtime, self._options = onnxruntime, onnxruntime.SessionOptions()
        self._options.intra_op_num_threads = threads
        version = onnxruntime.__version__
        self.about = f"ONNX Runtime {version}, MatMulNBits in f32, {threads} threads"

    def contender(self, problem: Problem, inputs: Inputs) -> Contender:
        from onnx import TensorProto, helper, numpy_helper

        constants = {name: inputs[name][0] for name in ("b", "scales", "zero_points")}
        constants["b"] = constants["b"].reshape(problem.n, -1, BLOCK_BYTES)
        node = helper.make_node(
            "MatMulNBits", ["a", *constants], ["dst"], domain="com.microsoft", K=problem.k,
            N=problem.n, bits=4, block_size=BLOCK, accuracy_level=self._COMPUTE_IN_F32,
        )  # fmt: skip
        ends = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in ("a", "dst")
        )
        weights = [numpy_helper.from_array(array, name) for name, array in constants.items()]
        sets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        graph = helper.make_graph([node], "q4", *ends, weights)
        model = helper.make_model(graph, opset_imports=sets, ir_version=10)
        session = self._runtime.InferenceSession(model.SerializeToString(), self._options)
        dst, binding = np.empty((1, problem.m, problem.n), np.float32), session.io_binding()
        binding.bind_cpu_input("a", inputs["a"])
        binding.bind_output("dst", "cpu", 0, dst.dtype, dst.shape, dst.ctypes.data)
        run = _timer(lambda: session.run_with_iobinding(binding))
        run(1)
        return run, dst


class Clblast:
    name = "CLBlast"
    _MOST_LAUNCHES = 5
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
            (handle(buffer), size(0), size(cols), *([size(rows * cols)] if batch > 1 else []))
            for buffer, rows, cols in zip(memory, (m, k, m), (k, n, n), strict=True)
        )
        layout = (
            self._ROW_MAJOR,
            self._NOT_TRANSPOSED,
            self._NOT_TRANSPOSED,
            *map(size, (m, n, k)),
        )
        product = (*layout, ctypes.c_float(1), *a, *b, ctypes.c_float(0), *c)
        on = (ctypes.byref(handle(queue)), None)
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
            arguments = (*product, *on, handle(memory[-1]))

        def call(keep: list = memory) -> None:
            if status := function(*arguments):
                raise RuntimeError(f"CLBlast failed with status {status}")

        call()
        cl.enqueue_copy(queue, dst, memory[2])
        return lambda calls: self._opencl.time_us(call, calls, self._MOST_LAUNCHES), dst


def peers_for(opencl: OpenCL, dtype: str) -> list:
    """Those that are installed and run on this device."""
    info, peers = opencl.device.info, []
    if info.kind == "cpu":
        return [OnnxRuntime(info.compute_units) if dtype == "q4" else NumpyBlas()]
    if dtype == "f32" and "NVIDIA" in info.platform:
        with suppress(ImportError):
            from cublas import Cublas

            peers.append(Cublas())
    if dtype == "f32":
        with suppress(OSError):
            peers.append(Clblast(opencl))
    return peers
