"""A results frame as a table of lost time: a row for each shape, a column for each answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.learning.estimates import ConfigSpace
from mali_gemm_lab.analysis.learning.usable import Gate, Shape, shape_of
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease

ACL = 0  # the column of the answer "as ACL's rules answer"
FAILED = 3.0  # the loss of an answer that was refused, crashed or was wrong
# Added in training where ACL would clamp a config to one that was not measured.
_CLAMPED_DOUBT = 0.05
# Added where only some of a shape's problems, which differ in their epilogue, measured a config.
_PARTIAL_DOUBT = 0.1


@dataclass(frozen=True)
class Evidence:
    """Losses are log(time / the shape's best time), for one operator and type."""

    gate: Gate
    answers: Sequence[Config | None]  # by column
    shapes: np.ndarray  # m, n, k and b
    counts: np.ndarray
    loss: np.ndarray  # as measured, or else estimated from the same shape's other configs
    measured: np.ndarray
    expected: np.ndarray  # what to learn from: less noisy, and wary of what was not measured
    guessed: np.ndarray  # where `expected` rests on other configs alone
    winners: np.ndarray  # the column that each shape keeps

    def subset(self, rows: np.ndarray) -> Evidence:
        names = ("shapes", "counts", "loss", "measured", "expected", "guessed", "winners")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})


def gather(
    rows: pd.DataFrame, choices: pd.DataFrame, configs: dict[str, Config], acl: TargetRelease
) -> Evidence | None:
    """The evidence for one operator and type, or None if none of `configs` has a time.

    Each of `rows` has its `case` among `choices`. `configs` are those that a leaf may hold.
    """
    texts = sorted(set(rows.loc[rows["status"] == "ok", "config"]) & configs.keys())
    if not texts:
        return None
    by_shape: dict[Shape, list[tuple[Any, Problem]]] = {}
    for case in choices.itertuples():
        problem = problem_of(case)
        by_shape.setdefault(shape_of(problem), []).append((case, problem))
    gate = Gate([problem for cases in by_shape.values() for _, problem in cases], acl)
    table = _Table(gate, {text: configs[text] for text in texts}, rows)
    found = [table.row(shape, by_shape[shape]) for shape in sorted(by_shape)]
    kept = [row for row in found if row is not None]
    if not kept:
        return None
    return Evidence(gate, [None, *table.configs], *map(np.array, zip(*kept, strict=True)))


class _Table:
    def __init__(self, gate: Gate, configs: dict[str, Config], rows: pd.DataFrame) -> None:
        self.gate, self.configs = gate, list(configs.values())
        self.columns = {text: column for column, text in enumerate(configs, start=1)}
        self.space = ConfigSpace(self.configs)
        self.cases = dict(iter(rows.groupby("case")))
        values = [config.parameters() for config in self.configs]
        self.kinds = [
            (type(c), bool(v.get("rhs_image"))) for c, v in zip(self.configs, values, strict=True)
        ]
        if gate.acl.target is not None:
            self.blocks = np.array([[v["m0"], v["n0"]] for v in values])
            self.strips = np.array([[v.get("v0", 1), v.get("h0", 1)] for v in values])
            self.stems = [
                (c.family, *(v[name] for name in v if name not in ("v0", "h0")))
                for c, v in zip(self.configs, values, strict=True)
            ]
            self.by_strips = {key: i for i, key in enumerate(self._keys(self.strips), start=1)}

    def row(self, shape: Shape, cases: list[tuple[Any, Problem]]) -> tuple[Any, ...] | None:
        """The fields of Evidence for one shape, whose cases no tree can tell apart."""
        counts = np.array([max(case.count, 1) for case, _ in cases], dtype=float)
        logs = np.stack([self._log_times(case, problem) for case, problem in cases], axis=1)
        failed = np.isposinf(logs[0]).any(axis=0)
        pooled = _pool(np.where(failed, np.nan, logs), counts)
        if pooled is None:
            return None
        (own, low, high), share = pooled

        runs_as = self._runs_as(shape)
        timed = np.isfinite(own)
        measured = (runs_as >= 0) & timed[runs_as]
        failed = failed | ((runs_as >= 0) & failed[runs_as])
        smooth, guess = np.full((2, len(own)), FAILED)
        if timed[1:].any():
            smooth[1:], guess[1:] = self.space.estimate(own[1:], np.nanmean(high - low) / 2)
        smooth[ACL] = guess[ACL] = own[ACL] if timed[ACL] else np.nanmedian(own) + _PARTIAL_DOUBT
        loss = np.where(measured, own[runs_as], np.where(timed, own, guess))
        expected = np.where(measured, smooth[runs_as], smooth + _CLAMPED_DOUBT * timed)

        exact = timed & (runs_as == np.arange(len(own)))
        usable = exact if exact.any() else timed
        best = own[usable].min()
        winner = int(np.where(usable, own + _PARTIAL_DOUBT * (1 - share), np.inf).argmin())
        if timed[ACL] and low[ACL] <= high[winner]:
            winner, expected[ACL] = ACL, expected.min()
        if winner == ACL and self.gate.acl.target is None:
            choice = cases[int(counts.argmax())][0].config
            column = self.columns.get(choice, ACL)
            winner = column if column and timed[column] else 1 + int(np.nanargmin(own[1:]))
        loss, expected = (np.where(failed, FAILED, x - best) for x in (loss, expected))
        guessed = ~(measured | timed | failed)
        loss, measured = np.maximum(loss, 0), measured & ~failed
        return shape, counts.sum(), loss, measured, expected, guessed, winner

    def _log_times(self, case: Any, problem: Problem) -> np.ndarray:
        """The median and both ends of the spread by column: NaN if unknown, infinite if failed."""
        rows = self.cases[case.Index]
        times = rows[["time_us", "time_p20_us", "time_p80_us"]].to_numpy(dtype=float)
        times = np.where(np.isnan(times), times[:, :1], times)
        times = np.log(np.where(times > 0, times, np.nan))
        times[(rows["status"] != "ok").to_numpy()] = np.inf
        columns = rows["config"].map(self.columns).fillna(0).to_numpy(dtype=int)
        logs = np.full((3, 1 + len(self.configs)), np.nan)
        logs[:, columns[columns > 0]] = times[columns > 0].T
        takes = {kind: self.gate.acl_takes(*kind, problem) for kind in set(self.kinds)}
        logs[:, [False, *(not takes[kind] for kind in self.kinds)]] = np.inf
        if self.gate.acl.target is None and not np.isfinite(logs[0]).any():
            return logs
        for chosen in times[(rows["config"] == case.config).to_numpy()]:
            logs[:, ACL] = chosen
        return logs

    def _runs_as(self, shape: Shape) -> np.ndarray:
        """The column of what each column's answer becomes for this shape, or -1 if it has none."""
        if self.gate.acl.target is None:
            return np.arange(1 + len(self.configs))
        strips = np.maximum(1, np.minimum(self.strips, np.array(shape[:2]) // self.blocks))
        return np.array([ACL, *(self.by_strips.get(key, -1) for key in self._keys(strips))])

    def _keys(self, strips: np.ndarray) -> list[tuple[Any, ...]]:
        return [(stem, *pair) for stem, pair in zip(self.stems, strips.tolist(), strict=True)]


def _pool(logs: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Mean losses over a shape's cases, and the share of them that measured each column."""
    timed = np.isfinite(logs[0])
    if not timed.any():
        return None
    best = np.where(timed, logs[0], np.inf).min(axis=1, keepdims=True)
    weights = timed * counts[:, None]
    total = weights.sum(axis=0)
    sums = (np.where(timed, logs - best, 0) * weights).sum(axis=1)
    return sums / np.where(total > 0, total, np.nan), total / counts.sum()
