"""Record an exhaustive sweep for data/recorded: one space of f32 configs on many layer shapes."""

import argparse
import random
import time

import pandas as pd

import mali_gemm_lab as lab
from mali_gemm_lab.formats import workload_names

LOCAL_SIZES = [None, (8, 8, 1), (2, 16, 1), (8, 1, 1)]
SHAPES_AT_ONCE = 6
MOST_FLOPS = 3e8
# What replay and learning do not need, and what would make the files several times larger.
DROPPED = ["launches", "build_s", "gflops", "clock_mhz", "temperature_c"]


def recorded_space() -> list:
    rows = {"m0": [1, 2, 4, 8], "lws": LOCAL_SIZES}
    packed = {"n0": [2, 4, 8, 16], "k0": [4, 16], **rows}
    both = {"m0": [4, 8], "n0": [4, 8, 16], "k0": 4, "lhs_transpose": [False, True]}
    strips = {"h0": 16, "rhs_interleave": True}
    return [
        *lab.space("native", n0=[4, 8, 16], k0=[4, 8], **rows),
        *lab.space("reshaped_only_rhs", **packed),
        *lab.space("reshaped_only_rhs", **packed, **strips, rhs_transpose=[False, True]),
        *lab.space("reshaped", **both, lws=LOCAL_SIZES),
        *lab.space("reshaped", **both, **strips, v0=4, lhs_interleave=True, lws=LOCAL_SIZES),
    ]


def recorded_shapes(most_flops: float) -> list:
    """MobileNetV2's, then those of the other workloads in a fixed random order."""
    others = [problem for name in workload_names() for problem in lab.workload(name)]
    others = list(dict.fromkeys(others))
    random.Random(0).shuffle(others)
    return [
        problem
        for problem in dict.fromkeys([*lab.workload("mobilenet_v2"), *others])
        if problem.flops <= most_flops
        and problem.batch * max(problem.m * problem.n, problem.n * problem.k // 4) <= 1.3e6
    ]


def slimmed(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.drop(columns=DROPPED).assign(measured_at=frame.measured_at.min())
    for column in ("time_us", "time_p20_us", "time_p80_us", "prepare_us"):
        frame[column] = frame[column].map(lambda us: float(f"{us:.4g}"))
    return frame


def record(problems: list, out, device, budget_s: float, target: str | None = "g610") -> None:
    """The file is whole after every few shapes, and none is started after the budget."""
    end, frames = time.monotonic() + budget_s, []
    for start in range(0, len(problems), SHAPES_AT_ONCE):
        if frames and time.monotonic() > end:
            break
        some = problems[start : start + SHAPES_AT_ONCE]
        keywords = {"target": target, "device": device, "store": ":memory:"}
        frames.append(lab.sweep(some, recorded_space(), **keywords))
        lab.formats.write_results(slimmed(pd.concat(frames)), out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", help="a .csv.gz file")
    parser.add_argument("--device")
    parser.add_argument(
        "--most-flops", type=float, default=MOST_FLOPS, help="leave out larger shapes"
    )
    parser.add_argument("--budget", type=float, default=3600, help="start no shape after this")
    parser.add_argument("--part", default="0/1", help="i/n: every n-th shape, from shape i")
    parser.add_argument("--unlike", nargs="*", default=[], help="recordings whose shapes to skip")
    arguments = parser.parse_args()
    first, step = map(int, arguments.part.split("/"))
    known = [lab.formats.recorded(name)[["m", "n", "k", "batch"]] for name in arguments.unlike]
    old = {shape for shapes in known for shape in shapes.itertuples(index=False)}
    problems = recorded_shapes(arguments.most_flops)
    problems = [p for p in problems if (p.m, p.n, p.k, p.batch) not in old][first::step]
    record(problems, arguments.out, arguments.device, arguments.budget)


if __name__ == "__main__":
    main()
