"""Time a 256 x 256 decision map against a loop of `decide`, for every target and type.

    python benchmarks/decision_map.py [--targets g76 g610] [--rounds 5]

A map is timed until it has its index, configs and leaves. The loop runs on every 16th row and
column, where the two answers are also compared, and its time is scaled to the whole map.
"""

import argparse
import dataclasses
import platform
import statistics
import time
from collections.abc import Iterator

import numpy as np

from mali_gemm_lab import Problem
from mali_gemm_lab.heuristics import decide, decide_many, targets

GOAL_MS = 50
STRIDE = 16
K = 1024
AXES = {
    "linear": np.arange(1, 257) * 16,
    "log": np.geomspace(1, 2**17, 256).round().astype(int),
}


def cases(chosen: list[str] | None) -> Iterator[tuple[str, str, Problem, str]]:
    for release, ops in (("21.02", ["gemm"]), ("24.04", ["gemm", "matmul"])):
        for target in chosen or targets(release):
            for op in ops:
                for dtype in ("f32", "f16", "qasymm8"):
                    for axis in AXES:
                        yield release, target, Problem(1, 1, K, dtype=dtype, op=op), axis


def measure(
    release: str, target: str, problem: Problem, sizes: np.ndarray, rounds: int
) -> tuple[float, float]:
    """Median milliseconds of the map and of the loop, which take turns."""
    sample = sizes[::STRIDE].tolist()
    problems = [dataclasses.replace(problem, m=m, n=n) for m in sample for n in sample]
    map_s, loop_s = [], []
    for _ in range(rounds):
        start = time.perf_counter()
        many = decide_many(problem, target, release, m=sizes[:, None], n=sizes)
        index, configs, _ = many.index, many.configs, many.leaf
        between = time.perf_counter()
        looped = [decide(one, target, release).config for one in problems]
        loop_s.append((time.perf_counter() - between) * STRIDE**2)
        map_s.append(between - start)
        if looped != [configs[i] for i in index[::STRIDE, ::STRIDE].ravel()]:
            raise SystemExit(f"the map and the loop disagree on {target}, {release}, {problem}")
    return statistics.median(map_s) * 1e3, statistics.median(loop_s) * 1e3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--targets", nargs="+", help="default: all")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    rows = []
    for release, target, problem, axis in cases(arguments.targets):
        map_ms, loop_ms = measure(release, target, problem, AXES[axis], arguments.rounds)
        rows.append((map_ms, loop_ms, f"{release} {target} {problem.op} {problem.dtype} {axis}"))
    rows.sort(reverse=True)

    print(f"{platform.machine()} host, Python {platform.python_version()}, NumPy {np.__version__}")
    print(f"{'slowest maps':<40}{'map ms':>8}{'loop ms':>10}{'ratio':>8}")
    for map_ms, loop_ms, name in rows[:8]:
        print(f"{name:<40}{map_ms:>8.1f}{loop_ms:>10.0f}{loop_ms / map_ms:>7.0f}x")
    ratios = [loop_ms / map_ms for map_ms, loop_ms, _ in rows]
    print(
        f"{len(rows)} maps: median {statistics.median(row[0] for row in rows):.1f} ms, "
        f"{sum(row[0] > GOAL_MS for row in rows)} over {GOAL_MS} ms; against the loop "
        f"{statistics.geometric_mean(ratios):.0f}x (geometric mean), {min(ratios):.0f}x at least"
    )


if __name__ == "__main__":
    main()
