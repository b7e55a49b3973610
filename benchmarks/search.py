"""Percent behind the exhaustive best after measuring a tenth of a recorded space."""

import argparse
import contextlib
import io
import itertools
import json
import random
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from replay import Recording, alone, at_random, together

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.sweeps.tune.speed_model import SearchSettings

RECORDINGS = ["cpu", "gpu", "gpu_h200"]
# Its local searches (mls, greedy_mls, greedy_ils) are slow to end on this space, and
# dual_annealing ends far behind. Name them with --strategies to include them.
STRATEGIES = [
    *("bayes_opt", "hybrid_vndx", "adaptive_tabu_greywolf", "genetic_algorithm", "diff_evo"),
    *("pso", "firefly_algorithm", "simulated_annealing"),
]
FREE = {"compile_time": 0, "verification_time": 0, "benchmark_time": 0}
SETTINGS = {"reach": [4, 8], "daring": [0.7, 1], "probe_every": [2, 4]}


class KernelTuner:
    """Its simulation mode, on the recorded parameters as numbers."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        configs = map(recording.space.config, range(len(recording.space)))
        table = pd.DataFrame({"family": c.family, **c.parameters()} for c in configs)
        for name in ("family", "lws"):
            table[name] = pd.factorize(table[name].map(str))[0]
        table = table.astype(float)
        table = table.fillna(table.min()).astype(int).loc[:, lambda t: t.nunique() > 1]
        self._values = {name: sorted(set(table[name].tolist())) for name in table}
        self._points = list(map(tuple, table.to_numpy().tolist()))
        self._numbers = {point: number for number, point in enumerate(self._points)}

    def _cache(self, problem: Problem) -> str:
        rows = {
            ",".join(map(str, point)): dict(
                zip(self._values, point, strict=True), time=us / 1e3, **FREE
            )
            for point, us in zip(self._points, self._recording.times[problem], strict=True)
        }
        header = {"device_name": "replay", "kernel_name": "gemm", "problem_size": 1}
        return json.dumps(header | {"tune_params_keys": list(self._values), "cache": rows})

    def loss(self, problem: Problem, strategy: str, seed: int) -> float:
        import kernel_tuner

        random.seed(seed)
        np.random.seed(seed)
        # Most need 0.2 s, but can circle for ever among points that they have measured.
        limit_s = 60 if strategy == "bayes_opt" else 2
        names, allowance = list(self._values), self._recording.allowance
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            cache = Path(folder) / "cache.json"
            cache.write_text(self._cache(problem))
            results, _ = kernel_tuner.tune_kernel(
                *("gemm", "__kernel void gemm() {}", 1, [], self._values),
                restrictions=_among(names, set(self._numbers)),
                lang="OpenCL",
                cache=str(cache),
                simulation_mode=True,
                quiet=True,
                strategy=strategy,
                strategy_options={"max_fevals": allowance, "time_limit": limit_s},
            )
        points = (tuple(result[name] for name in names) for result in results if result)
        measured = dict.fromkeys(self._numbers[p] for p in points if p in self._numbers)
        # A strategy that gives up early gets the rest of its allowance at random.
        measured |= dict.fromkeys(np.random.permutation(len(self._points)).tolist())
        return self._recording.loss(problem, list(measured)[:allowance])


def _among(names: list[str], points: set[tuple[int, ...]]):
    def recorded(*values) -> bool:
        # Kernel Tuner passes either the values or one dict of them.
        point = tuple(values[0][name] for name in names) if len(values) == 1 else values
        return point in points

    return recorded


def score(recording: Recording, strategies: list[str], repeats: int) -> None:
    problems, peer = recording.scored, KernelTuner(recording)
    print(f"{recording.device}: {recording.allowance} of {len(recording.space)} configs, ", end="")
    print(f"{len(problems)} shapes\n{'':40}  mean  median  worst")

    def show(name: str, losses: list[float]) -> None:
        figures = np.mean(losses), np.median(losses), max(losses)
        print(f"{name:40}{figures[0]:6.1f}{figures[1]:8.1f}{figures[2]:7.1f}", flush=True)

    show("lab.tune, shapes together", together(recording, problems, SearchSettings()))
    show("lab.tune, each shape alone", alone(recording, problems, SearchSettings()))
    show("random", at_random(recording, problems))
    for strategy in strategies:
        seeds = np.arange(len(problems) * repeats).reshape(-1, repeats).tolist()
        losses = [
            np.mean([peer.loss(problem, strategy, seed) for seed in own])
            for problem, own in zip(problems, seeds, strict=True)
        ]
        show(f"Kernel Tuner, {strategy}", losses)


def compare_settings(recordings: list[Recording]) -> None:
    print("Mean on the practice shapes: each recording alone, then together; last, their mean")
    for values in itertools.product(*SETTINGS.values()):
        chosen = dict(zip(SETTINGS, values, strict=True))
        means = [
            np.mean(way(recording, recording.practice, SearchSettings(**chosen)))
            for way in (alone, together)
            for recording in recordings
        ]
        print(chosen, np.round(means, 1), f"{np.mean(means):.2f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", nargs="+", default=RECORDINGS, choices=RECORDINGS)
    parser.add_argument("--strategies", nargs="*", default=STRATEGIES, help="Kernel Tuner's")
    parser.add_argument("--repeats", type=int, default=1, help="seeds for each shape and strategy")
    parser.add_argument("--settings", action="store_true", help="compare the search's settings")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    recordings = [Recording.read(name) for name in arguments.recordings]
    if arguments.settings:
        compare_settings(recordings)
        return
    for recording in recordings:
        score(recording, arguments.strategies, arguments.repeats)


if __name__ == "__main__":
    main()
