"""A results frame as a table of lost time: a row for each shape, a column for each answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.learning.estimates import ConfigSpace
from mali_gemm_lab.analysis.learning.usable import Gate, Shape, shape_of
from mali_gemm_lab.analysis.learning.winners import Winners, winners_of
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease

ACL = 0  # the column of the answer "as ACL's rules answer"
FAILED = 3.0  # the loss of an answer that was refused, crashed or was wrong
# Added in training where ACL would clamp a config to one that was not measured.
_CLAMPED_DOUBT = 0.05
# Added to a shape's usual loss, as the guess for ACL's choice where that has no time.
_UNTIMED_DOUBT = 0.1
# More shapes would hardly change the general tree, and this table is wide.
MOST_SHAPES = 2000


@dataclass(frozen=True)
class Evidence:
    """Losses are log(time / the shape's best time), for one operator and type."""

    gate: Gate
    answers: Sequence[Config | None]  # by column
    winners: Winners
    shapes: np.ndarray  # m, n, k and b
    counts: np.ndarray
    loss: np.ndarray  # as measured, or else estimated from the same shape's other configs
    measured: np.ndarray
    expected: np.ndarray  # what to learn from: less noisy, and wary of what was not measured
    guessed: np.ndarray  # where `expected` rests on other configs alone

    def subset(self, rows: np.ndarray) -> Evidence:
        names = ("shapes", "counts", "loss", "measured", "expected", "guessed")
        kept = {name: getattr(self, name)[rows] for name in names}
        return replace(self, **kept, winners=self.winners.subset(rows))


def gather(
    rows: pd.DataFrame, choices: pd.DataFrame, configs: dict[str, Config], acl: TargetRelease
) -> tuple[Evidence, Winners] | None:
    """For one operator and type: a sample's evidence, and every shape's winner.

    `rows` are as `winners_of` takes them, and `configs` are those that a leaf may hold. It is None
    if none of those has a time.
    """
    texts = sorted(set(rows.loc[rows["time_us"].notna(), "config"]) & configs.keys())
    if not texts:
        return None
    configs = {text: configs[text] for text in texts}
    by_shape: dict[Shape, list[Any]] = {}
    problems = {}
    for case in choices.itertuples():
        problems[case.Index] = problem = problem_of(case)
        by_shape.setdefault(shape_of(problem), []).append(case)
    gate = Gate(list(problems.values()), acl)
    winners = winners_of(rows, problems, configs, gate)
    table, found = _Table(gate, configs, rows, problems), {}
    for place in np.random.default_rng(0).permutation(len(winners.shapes)).tolist():
        shape = tuple(winners.shapes[place].tolist())
        if row := table.row(shape, by_shape[shape], winners.answers[place]):
            found[place] = row
        if len(found) == MOST_SHAPES:
            break
    if not found:
        return None
    places = sorted(found)
    fields = map(np.array, zip(*(found[place] for place in places), strict=True))
    sample = winners.subset(np.array(places))
    return Evidence(gate, [None, *table.configs], sample, *fields), winners


class _Table:
    def __init__(
        self,
        gate: Gate,
        configs: dict[str, Config],
        rows: pd.DataFrame,
        problems: Mapping[int, Problem],
    ) -> None:
        self.gate, self.configs, self.problems = gate, list(configs.values()), problems
        self.space = ConfigSpace(self.configs)
        self.places = rows.groupby("case").indices
        numbers = {text: column for column, text in enumerate(configs, start=1)}
        self.columns = rows["config"].map(numbers).fillna(0).to_numpy(dtype=int)
        self.is_choice = rows["is_choice"].to_numpy()
        times = rows[["time_us", "time_p20_us", "time_p80_us"]].to_numpy(dtype=float)
        times = np.where(np.isnan(times), times[:, :1], times)
        self.logs = np.log(np.where(times > 0, times, np.nan))
        self.logs[(rows["status"] != "ok").to_numpy()] = np.inf
        values = [config.parameters() for config in self.configs]
        kinds = [(c.family, v.get("rhs_image")) for c, v in zip(self.configs, values, strict=True)]
        self.examples = dict(zip(kinds, self.configs, strict=True))
        self.kind_of = np.array(list(map(list(self.examples).index, kinds)))
        if gate.acl.target is not None:
            self.blocks = np.array([[v["m0"], v["n0"]] for v in values])
            self.strips = np.array([[v.get("v0", 1), v.get("h0", 1)] for v in values])
            self.stems = [
                (c.family, *(v[name] for name in v if name not in ("v0", "h0")))
                for c, v in zip(self.configs, values, strict=True)
            ]
            keys = zip(self.stems, self.strips.tolist(), strict=True)
            self.by_strips = {(stem, *pair): column for column, (stem, pair) in enumerate(keys, 1)}

    def row(self, shape: Shape, cases: list[Any], winner: Config | None) -> tuple[Any, ...] | None:
        """The fields of Evidence for one shape, whose cases no tree can tell apart."""
        counts = np.array([max(case.count, 1) for case in cases], dtype=float)
        logs = np.stack([self._log_times(case.Index) for case in cases], axis=1)
        failed = np.isposinf(logs[0]).any(axis=0)
        pooled = _pool(np.where(failed, np.nan, logs), counts)
        if pooled is None:
            return None
        own, low, high = pooled

        runs_as = self._runs_as(shape)
        timed = np.isfinite(own)
        measured = (runs_as >= 0) & timed[runs_as]
        failed = failed | ((runs_as >= 0) & failed[runs_as])
        smooth, guess = np.full((2, len(own)), FAILED)
        if timed[1:].any():
            smooth[1:], guess[1:] = self.space.estimate(own[1:], np.nanmean(high - low) / 2)
        smooth[ACL] = guess[ACL] = own[ACL] if timed[ACL] else np.nanmedian(own) + _UNTIMED_DOUBT
        loss = np.where(measured, own[runs_as], np.where(timed, own, guess))
        expected = np.where(measured, smooth[runs_as], smooth + _CLAMPED_DOUBT * timed)

        exact = timed & (runs_as == np.arange(len(own)))
        best = own[exact if exact.any() else timed].min()
        if winner is None and timed[ACL]:
            expected[ACL] = expected.min()
        loss, expected = (np.where(failed, FAILED, x - best) for x in (loss, expected))
        guessed = ~(measured | timed | failed)
        loss, measured = np.maximum(loss, 0), measured & ~failed
        return shape, counts.sum(), loss.astype("f4"), measured, expected.astype("f4"), guessed

    def _log_times(self, case: int) -> np.ndarray:
        """The median and both ends of the spread by column: NaN if unknown, infinite if failed."""
        places = self.places[case]
        times, columns = self.logs[places], self.columns[places]
        logs = np.full((3, 1 + len(self.configs)), np.nan)
        logs[:, columns[columns > 0]] = times[columns > 0].T
        takes = [self.gate.acl_takes(c, self.problems[case]) for c in self.examples.values()]
        logs[:, 1:][:, ~np.array(takes)[self.kind_of]] = np.inf
        if self.gate.acl.target is None and not np.isfinite(logs[0]).any():
            return logs
        for chosen in times[self.is_choice[places]]:
            logs[:, ACL] = chosen
        return logs

    def _runs_as(self, shape: Shape) -> np.ndarray:
        """The column of what each column's answer becomes for this shape, or -1 if it has none."""
        columns = np.arange(1 + len(self.configs))
        if self.gate.acl.target is not None:
            strips = np.maximum(1, np.minimum(self.strips, np.array(shape[:2]) // self.blocks))
            lowered = np.flatnonzero((strips != self.strips).any(axis=1))
            pairs = zip(lowered.tolist(), strips[lowered].tolist(), strict=True)
            columns[1 + lowered] = [self.by_strips.get((self.stems[i], *s), -1) for i, s in pairs]
        return columns


def _pool(logs: np.ndarray, counts: np.ndarray) -> np.ndarray | None:
    """Mean losses over a shape's cases."""
    timed = np.isfinite(logs[0])
    if not timed.any():
        return None
    best = np.where(timed, logs[0], np.inf).min(axis=1, keepdims=True)
    weights = timed * counts[:, None]
    total = weights.sum(axis=0)
    sums = (np.where(timed, logs - best, 0) * weights).sum(axis=1)
    return sums / np.where(total > 0, total, np.nan)
