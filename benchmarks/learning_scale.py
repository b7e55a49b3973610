"""The time and memory that `lab.learn` takes for many shapes. The frame is made up."""

import argparse
import resource
import time

import numpy as np
import pandas as pd

import mali_gemm_lab as lab


def made_up_frame(shapes, target):
    """Twenty configs a shape, and ACL's choice. Larger shapes favour larger blocks."""
    rng = np.random.default_rng(0)
    sizes = np.unique(np.rint(2 ** rng.uniform(0, 12, (2 * shapes, 3))).astype(int), axis=0)
    configs = lab.space("reshaped_only_rhs", m0=[1, 2, 4, 6, 8], n0=[2, 4, 8, 16], k0=4)
    rows = [
        (m, n, k, str(config), config.m0 * config.n0)
        for m, n, k in rng.permutation(sizes)[:shapes].tolist()
        for config in dict.fromkeys([*configs, lab.decide(lab.Problem(m, n, k), target).config])
    ]
    frame = pd.DataFrame(rows, columns=["m", "n", "k", "config", "block"])
    mismatch = np.log2(frame.pop("block")) - np.log2(frame.m * frame.n) / 4
    us = frame.m * frame.n * frame.k * (1 + mismatch**2 / 8) * rng.lognormal(0, 0.02, len(frame))
    spread = {"time_p20_us": us * 0.99, "time_p80_us": us * 1.01}
    return frame.assign(device="made up", status="ok", target=target, time_us=us, **spread)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, default=10_000)
    parser.add_argument("--target", default="g610")
    options = parser.parse_args()
    frame = made_up_frame(options.shapes, options.target)
    start = time.monotonic()
    trees = lab.learn(frame)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(trees)
    print(f"{len(frame):,} rows took {time.monotonic() - start:.1f} s, and {megabytes:,.0f} MB.")


if __name__ == "__main__":
    main()
