"""What a heuristic and a tuner file make ACL run on each layer, and what that is worth."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.contest import NOT_MEASURED, NOT_SEARCHED, Contest
from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.verdict import FASTER, NOISY, SAME, SLOWER
from mali_gemm_lab.heuristics import Heuristic, decide
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.mlgo.obstacles import obstacle

UNTIMED_PICK = "the config that the files choose was not measured"
FAILED_PICK = "the config that the files choose has no time, "
# A smaller lead of the best over the files' choice is not worth an explanation.
_WORTH_EXPLAINING = 1.05
_SHAPE = ["m", "n", "k", "batch", "dtype"]


@runtime_checkable
class LocalSizes(Protocol):
    """A tuner file, as `formats.read_tuner` gives it."""

    @property
    def name(self) -> str: ...

    def applied(self, problem: Problem, config: Config, acl: TargetRelease) -> Config:
        """`config`, with any other local size that the file gives it."""


def with_best_found(layers: pd.DataFrame, contest: Contest) -> pd.DataFrame:
    """`layer_gains`, with the columns of a Gain that takes each layer's clear winner."""
    rival, outcome = contest.strongest(), layers["outcome"]
    return layers.assign(
        best_outcome=outcome,
        after_config=layers["best_config"],
        after_us=layers["best_us"],
        low=rival["low"].where(outcome == FASTER, 1.0),
        high=rival["high"].where(outcome.isin([FASTER, NOISY]), 1.0).clip(lower=1),
        not_carried="",
    )


def with_files(
    layers: pd.DataFrame, contest: Contest, heuristic: Heuristic | None, tuner: LocalSizes | None
) -> pd.DataFrame:
    """`layer_gains`, with the columns of a Gain that takes what these choose."""
    asked = [_pick(layer, heuristic, tuner) for layer in layers.itertuples()]
    picks, reasons = (
        pd.Series(cells, layers.index, dtype=str) for cells in zip(*asked, strict=True)
    )
    rows = contest.rows[contest.rows["config"] == picks.to_numpy()[contest.cases.to_numpy(int)]]
    picked = contest.figures(rows.index.intersection(contest.timed.index))
    failures = (rows["status"] + ": " + rows["reason"]).str.removesuffix(": ")
    failures = FAILED_PICK + failures
    reasons = reasons.mask(reasons == "", failures.set_axis(contest.cases.loc[rows.index]))

    unchanged = layers["outcome"].where(layers["outcome"] == NOT_SEARCHED, SAME)
    outcome = picked["verdict"].mask(picks == layers["heuristic_config"], unchanged)
    outcome = outcome.mask(picked["time_us"].isna() | layers["heuristic_us"].isna(), NOT_MEASURED)
    differs = outcome.isin([FASTER, SLOWER])
    reasons = reasons.fillna(UNTIMED_PICK).where(outcome == NOT_MEASURED, "")
    table = layers.assign(
        best_outcome=layers["outcome"],
        outcome=outcome,
        after_config=picks,
        after_us=picked["time_us"].where(differs, layers["heuristic_us"]),
        low=picked["low"].fillna(1.0).pipe(lambda low: low.where(differs, low.clip(upper=1))),
        high=picked["high"].fillna(1.0).pipe(lambda top: top.where(differs, top.clip(lower=1))),
        reason=layers["reason"].mask(layers["reason"] == "", reasons),
    )
    # A rival that is ranked by a cautious bound may yet have the shorter time.
    in_acl = contest.in_acl[contest.in_acl].index
    for best, among in (("best", rows.index), ("best_acl", rows.index.intersection(in_acl))):
        ahead = table.index.isin(contest.cases.loc[among]) & (
            table["after_us"] < table[f"{best}_us"]
        )
        for part in ("config", "us"):
            table.loc[ahead, f"{best}_{part}"] = table.loc[ahead, f"after_{part}"]
    return table.assign(not_carried=_not_carried(table, heuristic, tuner))


def _pick(layer: Any, heuristic: Heuristic | None, tuner: LocalSizes | None) -> tuple[str, str]:
    """The config that runs, or else why there is none."""
    problem, acl = problem_of(layer), TargetRelease(layer.target, layer.release)
    config = families.config(layer.heuristic_config) if layer.heuristic_config else None
    if heuristic is not None:
        try:
            answer = decide(problem, acl.target, acl.release, heuristic).config
        except Unsupported as error:
            return "", f"with the files, ACL has no choice: {error}"
        # Where the rules still answer, the sweep knew better: it had the device's own facts.
        if answer != config and (config is None or answer != _by_the_rules(problem, acl)):
            config = answer
    if config is not None and tuner is not None:
        config = tuner.applied(problem, config, acl)
    return str(config or ""), ""


def _by_the_rules(problem: Problem, acl: TargetRelease) -> Config | None:
    with suppress(Unsupported):
        return decide(problem, acl.target, acl.release).config
    return None


def _not_carried(
    table: pd.DataFrame, heuristic: Heuristic | None, tuner: LocalSizes | None
) -> list[str]:
    measured = table["outcome"] != NOT_MEASURED
    lost = measured & (table["best_outcome"] == FASTER)
    lost &= table["after_us"] > _WORTH_EXPLAINING * table["best_us"]
    shared = table.duplicated(_SHAPE, keep=False)
    return [
        _why_lost(layer, heuristic is not None, tuner is not None, twin) if is_lost else ""
        for layer, is_lost, twin in zip(table.itertuples(), lost, shared, strict=True)
    ]


def _why_lost(layer: Any, has_mlgo: bool, has_tuner: bool, shares_its_shape: bool) -> str:
    try:
        best, after = map(families.config, (layer.best_config, layer.after_config))
    except ValueError:  # a user's family, which is not defined here
        return f"ACL has no kernel like {layer.best_config.partition('(')[0]}"
    acl = TargetRelease(layer.target, layer.release)
    if replace(best, lws=after.lws) != after:
        blocks = replace(best, lws=acl.operators_local_size)
        if found := obstacle(blocks, problem_of(layer), acl):
            return found if has_mlgo or not best.in_acl else f"it needs other blocks, and {found}"
        if not has_mlgo:
            return "it needs other block sizes, which only an MLGO file can set"
        if shares_its_shape:
            return "another layer has the same shape, and an MLGO file cannot tell them apart"
        if best == blocks:
            return "the MLGO file chooses another config for this shape"
        if has_tuner:
            return "it wins only at another local size, and the MLGO file chooses without that"
    if not has_tuner:
        return "it needs a local size, which only a tuner file can set"
    return "the tuner file does not give it that local size"
