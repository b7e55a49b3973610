"""How far the rules' choice is from the fastest config that was measured."""

import pandas as pd

from mali_gemm_lab.analysis.choices import compare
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
    rows, cases, choices = compare(frame, target, heuristic, release)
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
    (chosen_low, chosen_high), (best_low, best_high) = _spread(chosen), _spread(best)
    overlap = (chosen_low <= best_high) & (best_low <= chosen_high)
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
        tie=overlap | (choices["config"] == best["config"]),
        emulated=pd.Series(emulated, dtype=str),
        reason=choices["reason"],
    )


def _spread(rows: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    return rows["time_p20_us"].fillna(rows["time_us"]), rows["time_p80_us"].fillna(rows["time_us"])


def _text(cells: pd.Series) -> pd.Series:
    return cells.where(cells.notna(), "").astype(str)
