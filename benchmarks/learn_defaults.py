"""Learn the trees that lab.ops.gemm uses untuned on a GPU, for data/defaults/gpu.json.

No shape of the `benchmark` workload is among those learned from.
"""

import argparse
import math
import random
from pathlib import Path

from gemm import own_families

import mali_gemm_lab as lab
from mali_gemm_lab.analysis.learning import save
from mali_gemm_lab.formats import workload_names

SAMPLES = 5


def training_shapes(count: int, most_flops: float) -> list:
    """Layers of real networks, and as many of any size, odd and thin ones included."""
    rng = random.Random(1)

    def size(low: int, high: int) -> int:
        drawn = round(math.exp(rng.uniform(math.log(low), math.log(high))))
        return drawn if rng.random() < 0.25 else -(-drawn // 32) * 32

    layers = [problem for name in workload_names() for problem in lab.workload(name)]
    layers = list(dict.fromkeys(layers))
    rng.shuffle(layers)
    drawn = [
        lab.Problem(
            rng.choice([1, 2, 8]) if i % 5 == 0 else size(16, 4096), size(32, 4096), size(32, 4096)
        )
        for i in range(len(layers))
    ]
    scored = {(p.m, p.n, p.k) for p in lab.workload("benchmark")}
    return [
        problem
        for pair in zip(layers, drawn, strict=True)
        for problem in pair
        if (problem.m, problem.n, problem.k) not in scored
        and problem.flops <= most_flops
        and problem.batch * problem.n * max(problem.m, problem.k // 4) <= 3e6
    ][:count]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="a CSV: measured if it does not exist")
    parser.add_argument("--out", type=Path, help="the JSON file to write")
    parser.add_argument("--shapes", type=int, default=120)
    parser.add_argument("--most-flops", type=float, default=2e10)
    arguments = parser.parse_args()
    if not arguments.results.exists():
        own = own_families(lab.device().info)
        configs = [config for family in own for config in lab.space(family)]
        problems = training_shapes(arguments.shapes, arguments.most_flops)
        lab.formats.write_results(lab.sweep(problems, configs, samples=SAMPLES), arguments.results)
    if arguments.out:
        learned = lab.learn(lab.formats.read_results(arguments.results))
        print(learned)
        save(learned, arguments.out, regions=False)


if __name__ == "__main__":
    main()
