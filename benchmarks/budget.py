"""How much of a long search's gain a short one reaches, each from a cold start."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.measuring.bench import Bench

KINDS = {"within ACL's kernels": "best_acl_config", "overall": "best_config"}


def tuned(options, budget_s, out):
    """Runs the command with an empty store and no cached builds, unless `out` is there."""
    if not out.exists():
        command = ["tune", options.model, "--budget", str(budget_s), "--target", options.target]
        command += ["--out", str(out), *["--device", options.device] * bool(options.device)]
        with tempfile.TemporaryDirectory() as empty:
            cold = {"MALI_GEMM_LAB_HOME": empty, "CUDA_CACHE_DISABLE": "1"}
            environment = {"MALI_GEMM_LAB_POCL_HOME": str(home())} | os.environ | cold
            start = time.monotonic()
            subprocess.run(
                [sys.executable, "-m", "mali_gemm_lab", *command],
                env=environment, check=True, capture_output=True,
            )  # fmt: skip
        print(f"A budget of {budget_s:g} s took {time.monotonic() - start:.1f} s.", flush=True)
    return lab.gain(lab.results(out)).layers


def timed_in_turns(bench, layer, texts):
    """Each search has flattered its own winners, so all are timed afresh."""
    job, texts = Job.measuring(lab.analysis.problem_of(layer)), list(dict.fromkeys(texts))
    plans = tuple(families.plan(lab.config(text), job, bench.executor.info) for text in texts)
    results = bench.run(Task(job, plans, TimingProtocol(), patience_s=1.5))
    return {text: result.time_us for text, result in zip(texts, results, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="mobilenet_v2")
    parser.add_argument("--short", type=float, default=60)
    parser.add_argument("--long", type=float, default=1200)
    parser.add_argument("--target", default="g610")
    parser.add_argument("--device")
    parser.add_argument("--keep", type=Path, help="a folder whose results are used again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as spare:
        runs = {
            name: tuned(options, s, (options.keep or Path(spare)) / f"{options.model}-{s:g}.csv")
            for name, s in (("long", options.long), ("short", options.short))
        }
    device = lab.device(options.device)
    bench, lines = Bench(device.executor()), []
    short = {lab.analysis.problem_of(row): row for _, row in runs["short"].iterrows()}
    for _, layer in runs["long"].iterrows():
        rows = {"long": layer, "short": short.get(lab.analysis.problem_of(layer), {})}
        picks = {("acl", ""): layer["before_config"]} | {
            (name, kind): row.get(column) or layer["before_config"]
            for name, row in rows.items()
            for kind, column in KINDS.items()
        }
        us = timed_in_turns(bench, layer, picks.values())
        lines.append({key: us[text] * layer["count"] for key, text in picks.items()})
    total = dict(pd.DataFrame(lines).sum().items())
    print(f"{options.model} on {device.info.name}, with ACL's choices: {total['acl', '']:,.0f} µs")
    for kind in KINDS:
        before, brief, patient = total["acl", ""], total["short", kind], total["long", kind]
        print(
            f"The best {kind}: {before / brief:.2f}x against {before / patient:.2f}x. That is "
            f"{patient / brief:.1%} of the speed-up, and "
            f"{(before - brief) / (before - patient):.1%} of the time saved."
        )


if __name__ == "__main__":
    main()
