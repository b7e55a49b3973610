"""The best config of ACL's float families against NumPy's BLAS, interleaved, shape by shape."""

import argparse
import time
from datetime import date
from statistics import geometric_mean, median

from peers import SPIN_DOWN_S, NumpyBlas

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.protocol import Protocol
from mali_gemm_lab.runtime.bench import Bench
from mali_gemm_lab.runtime.checking import make_inputs

ROUNDS = 5
SAMPLES = 15


def candidates() -> list:
    blocks = {"m0": [4, 7, 8], "n0": [8, 16], "k0": [2, 4]}
    groups = [None, (1, 8, 1), (4, 4, 1)]
    return [
        *lab.space("reshaped_only_rhs", **blocks, lws=groups),
        *lab.space("reshaped_only_rhs", m0=1, n0=16, k0=[4, 8], lws=[None, (4, 1, 1)]),
        *lab.space("reshaped", m0=8, n0=[8, 16], k0=4, lhs_transpose=True, lws=groups),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="?", default="benchmark")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    device, peer = lab.device(arguments.device), NumpyBlas()
    problems = [
        lab.Problem(p.m, p.n, p.k, p.batch, name=p.name) for p in lab.workload(arguments.shapes)
    ]
    winners = lab.regret(lab.sweep(problems, candidates(), device=device))

    print(f"{date.today()}, {device.info}\nagainst {peer.about}")
    bench, ratios = Bench(device), []
    for row in winners.itertuples():
        problem = problem_of(row)
        job = Job.measuring(problem)
        plan, inputs = (
            families.plan(lab.config(row.best_config), job, device.info),
            make_inputs(job),
        )
        bench.measure(job, plan, Protocol(1))
        time.sleep(SPIN_DOWN_S)  # the reference answer ran on the BLAS
        ours, theirs = [], []
        for _ in range(ROUNDS):
            ours.append(bench.measure(job, plan, Protocol(SAMPLES)).time_us)
            theirs.append(peer.time_us(problem, inputs["a"], inputs["b"], SAMPLES))
        ratios.append(median(theirs) / median(ours))
        speeds = (problem.flops / median(times) / 1e3 for times in (ours, theirs))
        print(
            f"{problem.name:20}",
            *(f"{x:7.1f}" for x in speeds),
            f"GFLOPS {ratios[-1]:5.2f}x",
            row.best_config,
        )
    print(f"geometric mean: {geometric_mean(ratios):.2f}x {peer.name}")


if __name__ == "__main__":
    main()
