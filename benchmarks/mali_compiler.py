"""Put the lab's kernels to Mesa's Mali compiler. Exits with 1 if one fails or is not lean.

Needs `mali-gemm-lab stats --install`. The shipped recordings take no part.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from mali_kernels import RAGGED, TARGETS, WHOLE, acl_choices, every_family

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.compiler import builds
from mali_gemm_lab.compiler.mesa import pool
from mali_gemm_lab.compiler.points import PlannedPoint
from mali_gemm_lab.compiler.stats import build_points, credit
from mali_gemm_lab.compiler.targets import mock_device
from mali_gemm_lab.core.job import Job

LIMIT_S = 120
MOST_SPILLING = 2
BLOCK = ["target", "dtype", "m0", "n0", "k0"]


def built(problem, configs, target):
    """Asking for the disassembly passes over the recordings, which lack it."""
    return lab.compile_stats(problem, configs, target, disassembly=True)


def every_family_builds():
    failures = 0
    for target in TARGETS:
        points = [
            PlannedPoint(problem, config, builds.Request(launch.program, launch.kernel))
            for problem, config in every_family()
            for launch in families.plan(
                config, Job.measuring(problem), mock_device(target)
            ).launches
        ]
        outcomes = dict(build_points(points, target, LIMIT_S))
        for point in {point.request: point for point in points}.values():
            build = outcomes[point.request]
            if build.status != "ok" or build.figures.arrays_in_memory:
                failures += 1
                cause = build.reason or "an array is in memory"
                print(
                    f"{target}: {point.request.kernel} of {point.config}, {point.problem}: {cause}"
                )
        names = {point.config.family for point in points}
        print(f"{target}: {len(outcomes)} kernels of {len(names)} families, helpers included")
    print(f"{failures} failed")
    return not failures


def choices_are_lean():
    lean = True
    for shape in (WHOLE, RAGGED):
        stats = pd.concat(
            built(replace(shape, dtype=dtype), acl_choices(target, dtype), target)
            for target, dtype in product(TARGETS, ("f32", "f16"))
        )
        needed = stats.m0 * stats.n0 / stats.dtype.map({"f32": 1, "f16": 2})
        exact = (stats.fmas_per_k == needed).fillna(False) & (stats.reason == "")
        spilling = stats[stats.spills > 0]
        blocks, spilt = (len(rows.drop_duplicates(BLOCK)) for rows in (stats, spilling))
        print(credit(stats))
        print(
            f"{shape.m}x{shape.n}x{shape.k}: {spilt} of {blocks} block shapes spill in any of "
            f"their {len(stats)} forms; {exact.sum()} forms have exactly the tile's FMAs, and "
            f"{(stats.occupancy == 1).sum()} full occupancy"
        )
        if len(odd := stats[(stats.spills > 0) | ~exact]):
            print(odd[["target", "dtype", "config", "spills", "fmas_per_k", "reason"]].to_string())
        lean &= spilt <= MOST_SPILLING and exact.all()
    return lean


def map_time():
    """From a new process and an empty cache."""
    configs = lab.space("reshaped_only_rhs", m0=range(1, 9), n0=[2, 4, 8, 16], k0=4)
    for target, dtype in product(TARGETS, ("f32", "f16")):
        pool.close_idle()
        with (
            tempfile.TemporaryDirectory() as empty,
            patch.object(builds, "folder", lambda: Path(empty)),
        ):
            began = time.perf_counter()
            stats = built(replace(WHOLE, dtype=dtype), configs, target)
            took_s = time.perf_counter() - began
        print(
            f"{target} {dtype}: 32 cells in {took_s:.0f} s, {stats.status.value_counts().to_dict()}"
        )
        for name, holds in (
            ("full occupancy", stats.occupancy == 1),
            ("no spills", stats.spills == 0),
        ):
            largest = stats[holds.fillna(False)].groupby("n0").m0.max()
            print(
                f"  largest m0 with {name}, by n0: { {int(n): int(m) for n, m in largest.items()} }"
            )
    return True


PARTS = {"families": every_family_builds, "lean": choices_are_lean, "map": map_time}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append")
    passed = [PARTS[name]() for name in parser.parse_args().only or PARTS]
    sys.exit(not all(passed))
