"""Checked points per second: lab.sweep against Kernel Tuner, on the same kernel and configs.

The sides alternate, each in a new process with empty caches. The clock starts after the imports,
and covers finding the device, starting workers, operands, reference answers, builds and storing.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from statistics import median

import numpy as np

import mali_gemm_lab as lab

BLOCKS = {"m0": [1, 2, 4, 8], "n0": [4, 8, 16]}
LOCAL_SIZE = (4, 4, 1)
TIMED_LAUNCHES = 7
SOURCE = """
#define PASTE_TOKENS(a, b) a##b
#define PASTE(a, b) PASTE_TOKENS(a, b)
typedef PASTE(float, N0) Row;
typedef struct __attribute__((packed)) { Row v; } Unaligned;

__kernel void gemm(global const float *a, global const float *b, global float *c,
                   int M, int N, int K) {
    const int col = get_global_id(0) * N0, row = get_global_id(1) * M0;
    if (row >= M || col >= N) return;
    /* A partial block moves back to end at the edge; every N here is at least 16. */
    const int start = min(col, N - N0);
    Row sums[M0];
    #pragma unroll
    for (int i = 0; i < M0; ++i) sums[i] = 0;
    for (int p = 0; p < K; ++p) {
        const Row step = ((global const Unaligned *)(b + p * N + start))->v;
        #pragma unroll
        for (int i = 0; i < M0; ++i)
            sums[i] = fma((Row)a[min(row + i, M - 1) * K + p], step, sums[i]);
    }
    #pragma unroll
    for (int i = 0; i < M0; ++i)
        if (row + i < M) ((global Unaligned *)(c + (row + i) * N + start))->v = sums[i];
}
"""


def shapes(workload: str) -> list[lab.Problem]:
    if workload != "small":
        return list(dict.fromkeys(lab.workload(workload)))
    sizes = random.Random(0)
    return [lab.Problem(*(sizes.randrange(16, 129) for _ in "mnk")) for _ in range(100)]


def with_lab(problems: list[lab.Problem]) -> float:
    sweep = lab.sweep
    start = time.perf_counter()
    configs = lab.space(lab.custom_family("plain", SOURCE), **BLOCKS, lws=LOCAL_SIZE)
    frame = sweep(problems, configs, samples=TIMED_LAUNCHES)
    return (frame.status == "ok").sum() / (time.perf_counter() - start)


def with_kernel_tuner(problems: list[lab.Problem]) -> float:
    import pyopencl as cl
    from kernel_tuner import tune_kernel

    wanted = os.environ["MALI_GEMM_LAB_DEVICE"]
    start, checked, rng = time.perf_counter(), 0, np.random.default_rng(0)
    platform = [item.name for item in cl.get_platforms()].index(wanted)
    local = {f"block_size_{axis}": [size] for axis, size in zip("xy", LOCAL_SIZE, strict=False)}
    for problem in problems:
        m, n, k = problem.m, problem.n, problem.k
        a, b = rng.random((m, k), np.float32) - 0.5, rng.random((k, n), np.float32) - 0.5
        results, _ = tune_kernel(
            "gemm",
            SOURCE,
            (n, m),
            [a, b, np.zeros((m, n), np.float32), *map(np.int32, (m, n, k))],
            {"M0": BLOCKS["m0"], "N0": BLOCKS["n0"], **local},
            grid_div_x=["block_size_x", "N0"],
            grid_div_y=["block_size_y", "M0"],
            # By default the grid size is a macro too, and most shapes miss the driver's cache.
            defines={"M0": "M0", "N0": "N0"},
            answer=[None, None, a @ b, None, None, None],
            atol=1e-3,
            iterations=TIMED_LAUNCHES,
            lang="OpenCL",
            platform=platform,
            quiet=True,
        )
        checked += sum(isinstance(result["time"], float) for result in results)
    return checked / (time.perf_counter() - start)


SIDES = {"lab": with_lab, "kernel_tuner": with_kernel_tuner}


def in_new_process(side: str, workload: str, platform: str) -> float:
    with tempfile.TemporaryDirectory() as empty:
        caches = ("MALI_GEMM_LAB_HOME", "POCL_CACHE_DIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH")
        # Importing the runtime set PoCL's options here; both sides get them, and one BLAS thread.
        shared = {"MALI_GEMM_LAB_DEVICE": platform, "OPENBLAS_NUM_THREADS": "1"}
        environment = os.environ | dict.fromkeys(caches, empty) | shared
        environment.pop("PYOPENCL_NO_CACHE", None)
        command = [sys.executable, __file__, workload, "--side", side]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return float(done.stdout.split()[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=["mobilenet_v2", "small"])
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        print(SIDES[arguments.side](shapes(arguments.workloads[0])))
        return
    device = lab.device()
    print(device.info)
    for workload in arguments.workloads:
        rates = {side: [] for side in SIDES}
        for _ in range(arguments.rounds):
            for side in SIDES:
                rates[side].append(in_new_process(side, workload, device.platform))
        ours, theirs = map(median, rates.values())
        print(f"{workload}: {ours:.1f} points/s, Kernel Tuner {theirs:.1f}: {ours / theirs:.2f}x")


if __name__ == "__main__":
    main()
