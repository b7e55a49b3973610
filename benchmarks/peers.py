"""The libraries that the lab's kernels are timed against."""

import time
from statistics import median

import numpy as np
from threadpoolctl import threadpool_info

from mali_gemm_lab import Problem

# OpenBLAS's threads spin after a call, and would slow whatever is timed next.
SPIN_DOWN_S = 0.15


class NumpyBlas:
    """`numpy.matmul` into a ready result, by the wall clock."""

    name = "NumPy"

    def __init__(self) -> None:
        [blas, *_] = (pool for pool in threadpool_info() if pool["user_api"] == "blas")
        self.about = (
            f"NumPy {np.__version__} with {blas['internal_api']} {blas['version']}, "
            f"{blas.get('architecture', 'unknown')} kernel, {blas['num_threads']} threads"
        )

    def time_us(self, problem: Problem, a: np.ndarray, b: np.ndarray, samples: int) -> float:
        dst = np.matmul(a, b)
        times = []
        for _ in range(samples):
            start = time.perf_counter()
            np.matmul(a, b, out=dst)
            times.append((time.perf_counter() - start) * 1e6)
        time.sleep(SPIN_DOWN_S)
        return median(times)
