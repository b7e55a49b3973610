"""Check on a real Mali what the lab can only assume without one. Exits with 1 if a kernel fails.

It runs every family against NumPy, then times a map of block sizes and sets the driver's own
limits for each kernel beside Mesa's figures. Last, it makes a recording of the kind that
the notebooks replay. The results go into a folder, to be shared.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
from mali_kernels import TARGETS, WHOLE, every_family, lean_q4
from matplotlib import pyplot
from record import MOST_FLOPS, record, recorded_shapes

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.compiler.mesa.installation import installed
from mali_gemm_lab.compiler.stats import credit
from mali_gemm_lab.compiler.targets import mesa_target
from mali_gemm_lab.core.job import Job

MAP = lab.space("reshaped_only_rhs", m0=range(1, 9), n0=[2, 4, 8, 16], k0=4)
MAP_SHAPE = replace(WHOLE, m=1024, n=512, k=512)


def check_families(device, folder):
    by_problem = {}
    for problem, config in (*every_family(), *lean_q4()):
        by_problem.setdefault(problem, []).append(config)
    frame = pd.concat(
        lab.sweep(problem, configs, device=device, store=":memory:", samples=1)
        for problem, configs in by_problem.items()
    ).reset_index(drop=True)
    lab.formats.write_results(frame, folder / "families.csv")
    print(f"On {device.name}:\n{pd.crosstab(frame.family, frame.status)}")
    return frame.status.isin(["ok", "refused"]).all()


def drivers_limits(device, problem, config):
    """A smaller largest group should go with half occupancy, and private memory with spills."""
    plan = families.plan(lab.config(config), Job.measuring(problem), device.info)
    launch = next(launch for launch in plan.launches if launch.k_step)
    return device.kernel_limits(launch.program, launch.kernel)._asdict()


def compare_map(device, target, dtype, folder):
    problem = replace(MAP_SHAPE, dtype=dtype)
    frame = lab.sweep(problem, MAP, device=device, store=":memory:")
    stats = lab.compile_stats(problem, frame.config, target, recorded=not installed())
    timed = frame[frame.status == "ok"].reset_index(drop=True)
    if timed.empty:
        print(f"No config ran {problem}: {frame.reason.iloc[0]}")
        return
    limits = pd.DataFrame(drivers_limits(device, problem, text) for text in timed.config)
    table = pd.concat([timed[["device", "driver", "dtype", "config", "gflops"]], limits], axis=1)
    figures = ["config", "compiler", "target", "registers", "occupancy", "spills"]
    table = table.merge(stats[figures])
    lab.formats.write_results(table, folder / f"map_{dtype}.csv")
    picture = lab.plots.heatmap(frame, x="n0", y="m0", stats=stats).figure
    picture.savefig(folder / f"map_{dtype}.png")
    pyplot.close(picture)
    classes = table.assign(spills=table.spills > 0).groupby(["spills", "occupancy"])
    print(f"\n{problem} on {device.name}: medians, grouped by Mesa's figures.\n{credit(stats)}")
    print(classes[["gflops", *limits]].median().assign(kernels=classes.size()).round(1))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", help="a name, or an address such as adb://; default: the best here"
    )
    parser.add_argument("--target", help="for Mesa's figures; default: the device's own")
    parser.add_argument("--out", type=Path, default=Path("mali-check"))
    parser.add_argument(
        "--budget", type=float, default=1200, help="seconds for the recording; 0 leaves it out"
    )
    arguments = parser.parse_args()
    try:
        device = lab.device(arguments.device)
    except (ValueError, lab.NoDevice) as error:
        parser.error(str(error))
    if not device.info.is_mali and not arguments.target:
        parser.error(f"{device.name} is no Mali: see `mali-gemm-lab doctor`, or give --target")
    try:
        target = mesa_target(arguments.target or device.name)
        usable = installed() or target in TARGETS
    except ValueError:
        usable = False
    if not usable:
        target = "g610"
        print(f"Mesa's figures for this GPU are not at hand, so those for {target} are shown.")
    acl_target = None if device.info.is_mali else arguments.target  # a Mali has its own
    arguments.out.mkdir(parents=True, exist_ok=True)
    passed = check_families(device, arguments.out)
    for dtype in ("f32", "f16"):
        compare_map(device, target, dtype, arguments.out)
    if arguments.budget:
        path = arguments.out / "recording.csv.gz"
        record(recorded_shapes(MOST_FLOPS), path, device, arguments.budget, acl_target)
    print(f"\nThe results are in {arguments.out}")
    return not passed


if __name__ == "__main__":
    sys.exit(main())
