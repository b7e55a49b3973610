"""Percent behind each shape's best config on held-out shapes of the recorded sweeps."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import mali_gemm_lab as lab
from mali_gemm_lab.analysis.learning.fitting import evidence_in

RECORDINGS = ["cpu", "gpu", "gpu_h200", "unseen"]
# Recorded after the learner's constants were fixed. Do not choose constants on it.
UNSEEN = Path(__file__).parent / "data" / "unseen_gpu.csv.gz"
SHAPE = ["m", "n", "k", "batch"]


def percent(ratio):
    return round(100 * (ratio - 1), 1)


def timing_errors(frame):
    """Differences of log times among rows that ran one kernel: with M = 1, every m0 shrinks to 1.

    Only the fastest quarter of kernels count, since slow ones are given fewer samples.
    """
    rows = frame[(frame.m == 1) & (frame.family != "reshaped")]
    shape = rows.groupby(SHAPE).ngroup()
    logs = np.log(rows.time_us)
    twins = logs.groupby([shape, rows.config.str.replace(r"m0=\d+,", "", regex=True)])
    mean, size = twins.transform("mean"), twins.transform("size")
    kept = (size > 1) & (mean.groupby(shape).rank(pct=True) <= 0.25)
    return ((logs - mean) * np.sqrt(size / (size - 1)))[kept].to_numpy()


def noise_floor(frame, target):
    """Roughly what a chooser that knew the true times would seem to lose, were they measured again.

    The recorded times stand in for the true ones, and the noise at M = 1 for that of every shape.
    """
    table = evidence_in(frame, target)[0]["gemm", "f32"][0]
    truth = np.where(table.measured, table.loss, np.inf)[:, 1:]
    again = truth + np.random.default_rng(0).choice(timing_errors(frame), (50, *truth.shape))
    chosen = again[:, np.arange(len(truth)), truth.argmin(axis=1)]
    return float(np.exp((chosen - again.min(axis=2)).mean()))


def sparse_regret(frame, share=0.1, folds=4):
    """Learn from a random share of each shape's configs, and score against the whole recording."""
    fold = frame.groupby(SHAPE).ngroup() % folds
    kept = (np.random.default_rng(0).random(len(frame)) < share) | frame.acl_choice
    speedups = pd.concat(
        lab.regret(frame[fold == f], heuristic=lab.learn(frame[kept & (fold != f)], "")).speedup
        for f in range(folds)
    )
    return float(np.exp(np.log(speedups).mean())), int(speedups.isna().sum())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", nargs="+", choices=RECORDINGS, default=RECORDINGS)
    parser.add_argument("--sparse", action="store_true", help="learn from a tenth of the points")
    options = parser.parse_args()
    lines = []
    for name in options.recordings:
        frame = (
            lab.results(UNSEEN) if name == "unseen" else lab.formats.recorded(f"exhaustive_{name}")
        )
        device = frame.device.iloc[0]
        if options.sparse:
            regret, unscored = sparse_regret(frame)
            lines.append({"device": device, "learned": percent(regret), "unscored": unscored})
            continue
        for target in ("", "g610"):
            scores = lab.learn(frame, target).validation
            lines.append(
                {"recording": name, "device": device, "target": target or "none"}
                | {key: percent(score.regret) for key, score in vars(scores).items()}
                | {"far": scores.learned.shapes - scores.near.shapes}
                | {"estimated": scores.learned.estimated}
                | {"noise floor": percent(noise_floor(frame, target))}
            )
    print(pd.DataFrame(lines).to_string(index=False))


if __name__ == "__main__":
    main()
