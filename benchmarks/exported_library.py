"""The exported C library's time over the lab's own, for the same winners, in turns."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import mali_gemm_lab as lab
from mali_gemm_lab.kernel_library.library_folder import write_library
from mali_gemm_lab.kernel_library.winners import fastest_rows, winners

sys.path.append(str(Path(__file__).parents[1]))
from tests.support import exported_library


def library_times(folder, device):
    done = exported_library.run(folder / "build/mgl_self_test", device)
    if done.returncode:
        sys.exit(done.stdout)
    return list(map(float, re.findall(r"right, ([\d.]+) us", done.stdout)))


def lab_times(found, device):
    frames = (lab.sweep(w.problem, w.config, device=device, store=":memory:") for w in found)
    return [frame.time_us.iloc[0] for frame in frames]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device")
    parser.add_argument("--workload", default="mobilenet_v2")
    parser.add_argument("--budget", type=float, default=30, help="seconds to find the winners")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    device, problems = lab.device(arguments.device), lab.workload(arguments.workload)
    frame = lab.tune(problems, budget_s=arguments.budget, device=device, store=":memory:")
    found = winners(fastest_rows(frame), device)
    with tempfile.TemporaryDirectory() as name:
        write_library(folder := Path(name), found, device.info)
        exported_library.build(folder, device, "-O2")
        rounds = [
            (library_times(folder, device), lab_times(found, device))
            for _ in range(arguments.rounds)
        ]
    library_us, lab_us = np.median(rounds, axis=0)
    ratios = library_us / lab_us
    names = {"problem": [str(w.problem) for w in found], "family": [w.config.family for w in found]}
    table = pd.DataFrame(names | {"lab, us": lab_us, "library, us": library_us, "ratio": ratios})
    print(f"On {device.info}:\n{table.round(2).to_string(index=False)}")
    within = np.count_nonzero(abs(ratios - 1) <= 0.05)
    print(f"Geometric mean {np.exp(np.log(ratios).mean()):.3f}; {within} of {len(found)} within 5%")


if __name__ == "__main__":
    main()
