"""Fit the estimates by which lab.ops picks a config on a GPU, for data/defaults/gpu.json.

The shapes of the tables in docs/performance.md are not learned from. The f32 rows of
data/gpu_times.csv.gz are a shortlist: each shape's leaders in wider runs, and a sample of the rest.
"""

import argparse
import json
import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from back_to_back import OpenCL
from every_config import build_ahead, time_all
from gemm import own_families
from scipy.optimize import nnls

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.values import round_up
from mali_gemm_lab.families.estimates.time_model import TimeModel, build_name
from mali_gemm_lab.families.estimates.work_terms import weighted_sum, work_terms
from mali_gemm_lab.formats import workload_names
from mali_gemm_lab.measuring.checking.check import make_inputs

DATA = Path(__file__).parent / "data"
SHAPE = ["m", "n", "k", "batch", "dtype", "rhs_constant"]
MOST_FLOPS = 2e10
FOLDS = 4


def reported_shapes() -> set:
    files = ("other_shapes.csv", "q4_decode.csv", "q4_decode_large.csv")
    sources = ["benchmark", *(str(DATA / name) for name in files)]
    return {(p.m, p.n, p.k) for source in sources for p in lab.workload(source)}


def drawn_size(rng: random.Random, low: int, high: int) -> int:
    drawn = round(math.exp(rng.uniform(math.log(low), math.log(high))))
    return drawn if rng.random() < 0.25 else round_up(drawn, 32)


def float_shapes(count: int) -> list:
    """Layers of real networks, and as many of any size, odd and thin ones included."""
    rng = random.Random(1)
    layers = list(dict.fromkeys(p for name in workload_names() for p in lab.workload(name)))
    rng.shuffle(layers)
    shapes = []
    for i, layer in enumerate(layers):
        m = rng.choice([1, 2, 8]) if i % 5 == 0 else drawn_size(rng, 16, 4096)
        drawn = lab.Problem(m, drawn_size(rng, 32, 4096), drawn_size(rng, 32, 4096))
        shapes += [layer, replace(drawn, rhs_constant=i % 4 > 0)]
    return [problem for problem in shapes if problem.flops <= MOST_FLOPS][:count]


def q4_shapes(count: int) -> list:
    rng, rows = random.Random(1), [1, 2, 4, 8, 1, 3, 6, 16, 1, 32, 128, 512]
    sizes = ((drawn_size(rng, 512, 32768), drawn_size(rng, 512, 8192)) for _ in range(count))
    return [lab.Problem(rows[i % len(rows)], *nk, dtype="q4") for i, nk in enumerate(sizes)]


def measure(problems: list, opencl: OpenCL) -> pd.DataFrame:
    info, rows = opencl.device.info, []
    configs = [config for family in own_families(info) for config in lab.space(family)]
    build_ahead(problems, configs, opencl)
    for problem in problems:
        times = time_all(problem, configs, opencl, make_inputs(Job.measuring(problem)))
        shape = [getattr(problem, name) for name in SHAPE]
        rows += ([*shape, str(config), round(us, 3)] for config, us in times.items())
    frame = pd.DataFrame(rows, columns=[*SHAPE, "config", "time_us"])
    return frame.assign(device=info.name, compute_units=info.compute_units)


def with_terms(times: pd.DataFrame) -> pd.DataFrame:
    """The rows whose configs are still searched."""
    names = {lab.config(text).family for text in set(times.config)}
    searched = {str(config): config for name in names for config in lab.space(name)}
    times = times[times.config.isin(searched)].reset_index(drop=True)
    device = DeviceInfo(name=times.device[0], compute_units=int(times.compute_units[0]))
    configs = times.config.map(searched)
    jobs = [Job.measuring(lab.Problem(**shape)) for shape in times[SHAPE].to_dict("records")]
    by_shape = times.groupby(SHAPE)
    return times.assign(
        family=[config.family for config in configs],
        build=configs.map(build_name),
        terms=[work_terms(*point, device) for point in zip(configs, jobs, strict=True)],
        shape=by_shape.ngroup(),
        speed=by_shape.time_us.transform("min") / times.time_us,
    )


def unadjusted(rows: pd.DataFrame, weights: dict) -> np.ndarray:
    return np.array(list(map(weighted_sum, rows.family.map(weights), rows.terms)))


def fit(rows: pd.DataFrame) -> TimeModel:
    """Least squares of relative errors, in which a shape's fastest configs count most."""
    weights = {}
    for family, own in rows.groupby("family"):
        terms, care = pd.DataFrame(list(own.terms)).astype(float), own.speed.to_numpy() ** 2
        scale = terms.mean().replace(0, 1)
        found = nnls((terms / scale).mul(care / own.time_us.to_numpy(), axis=0), care)[0] / scale
        weights[family] = {name: float(f"{w:.4g}") for name, w in found.items() if w}
    care, errors = rows.speed**4, np.log(rows.time_us / unadjusted(rows, weights))
    # The 1 keeps a factor near 1 if its build was seldom among the fastest.
    means = (care * errors).groupby(rows.build).sum() / (care.groupby(rows.build).sum() + 1)
    return TimeModel(weights, np.exp(means).round(3).to_dict())


def chosen_speeds(rows: pd.DataFrame, model: TimeModel) -> pd.DataFrame:
    estimates = unadjusted(rows, model.weights) * rows.build.map(model.factors)
    return rows.loc[estimates.groupby(rows["shape"]).idxmin()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, help="a CSV, which is measured if it does not exist")
    parser.add_argument("--out", type=Path, help="the JSON file to write")
    arguments = parser.parse_args()
    if not arguments.times.exists():
        problems = float_shapes(180) + q4_shapes(60)
        measure(problems, OpenCL(lab.device())).to_csv(arguments.times, index=False)
    rows, reported = with_terms(pd.read_csv(arguments.times)), reported_shapes()
    rows = rows[[shape not in reported for shape in zip(rows.m, rows.n, rows.k, strict=True)]]

    fold = rows["shape"] % FOLDS
    unseen = pd.concat(chosen_speeds(rows[fold == i], fit(rows[fold != i])) for i in range(FOLDS))
    print(
        f"On {rows.device.iloc[0]}, the likeliest config's speed over the best, on unseen shapes:"
    )
    for dtype, speed in unseen.groupby("dtype").speed:
        print(
            f"{dtype}: mean {np.exp(np.log(speed).mean()):.3f}, lowest {speed.min():.2f}; "
            f"{(speed >= 0.85).sum()} of {len(speed)} are at least 0.85"
        )
    if arguments.out:
        model = fit(rows)
        stored = {
            "device": rows.device.iloc[0],
            "weights": model.weights,
            "factors": model.factors,
        }
        arguments.out.write_text(json.dumps(stored, indent=1) + "\n")


if __name__ == "__main__":
    main()
