"""Replay the search of `lab.tune` on a recorded exhaustive sweep."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

import mali_gemm_lab as lab
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.sweeps.tune.candidate_space import CandidateSpace
from mali_gemm_lab.sweeps.tune.search import Search, batch_size
from mali_gemm_lab.sweeps.tune.speed_model import SearchSettings

RECORDED = Path(__file__).parent.parent / "data" / "recorded"
SHARE = 0.1


@dataclass(frozen=True)
class Recording:
    device: str
    space: CandidateSpace
    times: dict[Problem, np.ndarray]  # by candidate; infinite where it did not run

    @classmethod
    def read(cls, name: str) -> "Recording":
        frame = lab.formats.read_results(RECORDED / f"exhaustive_{name}.csv.gz")
        shapes = frame.groupby(["m", "n", "k", "batch", "rhs_constant"], sort=False)
        # ACL's choices lie outside the common space, so nobody gets them as a start.
        common = frame.config.value_counts(sort=False).loc[lambda n: n >= len(shapes)].index
        times = {
            Problem(*shape, rhs_constant=constant): (
                rows.groupby("config").time_us.first()[common].fillna(np.inf).to_numpy(float)
            )
            for (*shape, constant), rows in shapes
        }
        return cls(frame.device.iloc[0], CandidateSpace.of(map(lab.config, common)), times)

    @property
    def allowance(self) -> int:
        return int(SHARE * len(self.space))

    @property
    def practice(self) -> list[Problem]:
        return [problem for problem in self.times if not _scored(problem)]

    @property
    def scored(self) -> list[Problem]:
        return [problem for problem in self.times if _scored(problem)]

    def loss(self, problem: Problem, measured) -> float:
        """How much slower the best of these candidates is than the best of all, in percent."""
        times = self.times[problem]
        return 100 * (times[measured].min() / times.min() - 1)


def _scored(problem: Problem) -> bool:
    """By the shape alone, so that one practised on one device is not scored on another."""
    return np.random.default_rng([problem.m, problem.n, problem.k]).random() < 0.5


def together(
    recording: Recording, problems: list[Problem], settings: SearchSettings
) -> list[float]:
    """Each problem's loss. They take turns, and know only what this search has measured."""
    search = Search(recording.space, settings=settings)
    measured: dict[Problem, list[int]] = {problem: [] for problem in problems}
    while (done := len(measured[problems[0]])) < recording.allowance:
        count = min(batch_size(done), recording.allowance - done) if done else 1
        batches = {problem: search.ask(problem, count) for problem in problems}
        for problem, batch in batches.items():
            measured[problem] += batch
            for number in batch:
                time_us = recording.times[problem][number]
                search.tell(problem, number, time_us if np.isfinite(time_us) else None)
    return [recording.loss(problem, numbers) for problem, numbers in measured.items()]


def alone(recording: Recording, problems: list[Problem], settings: SearchSettings) -> list[float]:
    return [together(recording, [problem], settings)[0] for problem in problems]


def at_random(recording: Recording, problems: list[Problem], repeats: int = 100) -> list[float]:
    rng = np.random.default_rng(0)
    draws = [rng.permutation(len(recording.space))[: recording.allowance] for _ in range(repeats)]
    return [np.mean([recording.loss(problem, draw) for draw in draws]) for problem in problems]
