"""How far the rules' choice is from the fastest config that was measured."""

import pandas as pd

from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.analysis.contest import NOT_MEASURED, Contest
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.core.verdict import FASTER
from mali_gemm_lab.heuristics import Heuristic


def regret(
    frame: pd.DataFrame,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    release: str | None = None,
) -> pd.DataFrame:
    """A row for each device, driver, protocol and problem: the choice against the best.

    `target` and `release` default to the frame's. `heuristic` takes the place of ACL's rules.
    Where the choice has no time, `speedup` is empty and `reason` says why. The times are as
    measured, noise included: for a total, use `lab.gain`.
    """
    return regret_of(Contest(match_choices(frame, target, heuristic, release)))


def regret_of(contest: Contest) -> pd.DataFrame:
    choices, outcomes = contest.choices, contest.outcomes()
    chosen, best_acl, best = contest.chosen(), contest.fastest(within_acl=True), contest.fastest()
    stand_ins = zip(chosen["emulated"], best["emulated"], strict=True)
    return choices.drop(columns=["config", "row", "reason"]).assign(
        heuristic_config=choices["config"],
        heuristic_us=chosen["time_us"],
        best_acl_config=best_acl["config"],
        best_acl_us=best_acl["time_us"],
        best_config=best["config"],
        best_us=best["time_us"],
        speedup=chosen["time_us"] / best["time_us"],
        tie=~outcomes.isin([FASTER, NOT_MEASURED]),
        outcome=outcomes,
        emulated=pd.Series([",".join(emulated_in(pair)) for pair in stand_ins], dtype=str),
        reason=choices["reason"],
    )
