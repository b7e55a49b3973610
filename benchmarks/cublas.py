"""cuBLAS at its best, as a peer for `gemm.py`: the fastest of four ways, replayed as a graph."""

import os
import time
from collections.abc import Callable
from functools import cache, partial
from itertools import product

import torch
from back_to_back import Contender, Inputs

from mali_gemm_lab import Problem

_HOLD_CYCLES = 4_000_000
_TRIAL_FLOPS, _MOST_TRIAL_CALLS = 5e10, 100


class Cublas:
    name = "cuBLAS"

    def __init__(self) -> None:
        torch.backends.cuda.matmul.allow_tf32 = False
        os.environ.setdefault("CUBLASLT_WORKSPACE_SIZE", str(32 * 1024))  # in KiB
        self._stream = torch.cuda.Stream()
        empty_us = self._timer(lambda: torch.cuda._sleep(0))(200)
        self.about = (
            f"PyTorch {torch.__version__}, FP32 without TF32, as a CUDA graph: the faster of "
            "cuBLAS and cuBLASLt, and of both layouts of a constant operand; "
            f"an empty kernel takes {empty_us:.1f} us"
        )

    def _timer(self, call: Callable[[], object]) -> Callable[[int], float]:
        @cache
        def graph_of(calls: int) -> torch.cuda.CUDAGraph:
            graph = torch.cuda.CUDAGraph()
            torch.cuda.synchronize()
            with torch.cuda.stream(self._stream):
                call()  # a library allocates on first use, which a graph cannot hold
                self._stream.synchronize()
                graph.capture_begin()
                for _ in range(calls):
                    call()
                graph.capture_end()
            return graph

        def run(calls: int) -> float:
            graph, held = graph_of(calls), torch.cuda.Event()
            graph.replay()  # to warm up
            torch.cuda.synchronize()
            torch.cuda._sleep(_HOLD_CYCLES)
            held.record()
            graph.replay()
            held.synchronize()
            start = time.perf_counter()
            torch.cuda.synchronize()
            return (time.perf_counter() - start) / calls * 1e6

        return run

    def contender(self, problem: Problem, inputs: Inputs) -> Contender:
        a, b = (torch.from_numpy(inputs[name]).cuda().squeeze(0) for name in "ab")
        dst = torch.matmul(a, b)

        def multiply(library: str, rhs: torch.Tensor) -> None:
            torch.backends.cuda.preferred_blas_library(library)
            torch.matmul(a, rhs, out=dst)

        layouts = [b, *[b.mT.contiguous().mT] * problem.rhs_constant]
        ways = product(("cublas", "cublaslt"), layouts)
        timers = [self._timer(partial(multiply, *way)) for way in ways]
        calls = min(_MOST_TRIAL_CALLS, max(2, round(_TRIAL_FLOPS / problem.flops)))
        best = min(timers, key=lambda run: min(run(calls), run(calls)))
        dst.fill_(float("nan"))
        best(calls)
        return best, dst.cpu().numpy().reshape(problem.batch, problem.m, problem.n)
