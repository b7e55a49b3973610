"""How far the rules' choice is from the fastest config that was measured."""

import pandas as pd

from mali_gemm_lab.analysis.choices import MatchedChoices, match_choices
from mali_gemm_lab.analysis.statistics import spreads_overlap
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.families import with_traits
from mali_gemm_lab.heuristics import Heuristic

_FIGURES = ["config", "time_us", "time_p20_us", "time_p80_us", "emulated"]


def regret(
    frame: pd.DataFrame,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    release: str | None = None,
) -> pd.DataFrame:
    """A row for each device, driver, protocol and problem: the choice against the best.

    `target` and `release` default to the frame's. `heuristic` takes the place of ACL's rules.
    Where the choice has no time, `speedup` is empty and `reason` says why.
    """
    return regret_of(match_choices(frame, target, heuristic, release))


def regret_of(matched: MatchedChoices) -> pd.DataFrame:
    rows, cases, choices = matched
    timed = rows[(rows["status"] == "ok") & rows["time_us"].notna()]
    acl_families = [family.family for family in with_traits(in_acl=True)]

    def fastest(candidates: pd.DataFrame) -> pd.DataFrame:
        # Among equal times the choice wins, so that a change is never advised for nothing.
        ranked = candidates[_FIGURES].assign(
            case=cases.loc[candidates.index], other=~candidates.index.isin(choices["row"])
        )
        winners = ranked.sort_values(["time_us", "other"]).drop_duplicates("case")
        return winners.set_index("case").reindex(choices.index)

    chosen = fastest(timed[timed.index.isin(choices["row"])])
    best_acl = fastest(timed[timed["family"].isin(acl_families)])
    best = fastest(timed)
    stand_ins = zip(_text(chosen["emulated"]), _text(best["emulated"]), strict=True)
    emulated = [",".join(emulated_in(pair)) for pair in stand_ins]
    return choices.drop(columns=["config", "row", "reason"]).assign(
        heuristic_config=choices["config"],
        heuristic_us=chosen["time_us"],
        best_acl_config=_text(best_acl["config"]),
        best_acl_us=best_acl["time_us"],
        best_config=_text(best["config"]),
        best_us=best["time_us"],
        speedup=chosen["time_us"] / best["time_us"],
        tie=spreads_overlap(chosen, best) | (choices["config"] == best["config"]),
        emulated=pd.Series(emulated, dtype=str),
        reason=choices["reason"],
    )


def _text(cells: pd.Series) -> pd.Series:
    return cells.where(cells.notna(), "").astype(str)
