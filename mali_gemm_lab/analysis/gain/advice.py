"""What to do about a total: ship the files, keep ACL's rules, search longer or quieten."""

import math

import pandas as pd

from mali_gemm_lab.analysis import choices
from mali_gemm_lab.analysis.contest import NOT_SEARCHED
from mali_gemm_lab.analysis.gain.delivered import FAILED_PICK, UNTIMED_PICK
from mali_gemm_lab.analysis.gain.sentences import named
from mali_gemm_lab.analysis.gain.total import Total
from mali_gemm_lab.core.verdict import LEAST_DIFFERENCE, NOISY, SLOWER
from mali_gemm_lab.core.wording import counted

# Open questions in this much of the model's time outweigh whatever the rest has shown.
_MUCH_UNSEARCHED, _MUCH_NOISY = 0.1, 0.25
# What a useful search takes. Its builds serve every shape.
_BUILDS, _POINTS_PER_SHAPE, _LAUNCHES_PER_POINT = 25, 15, 15
_LEAST_BUILD_S, _POINT_OVERHEAD_S = 0.7, 0.03
_BUDGET_STEP_S = 30


def objection(table: pd.DataFrame, files: str) -> str:
    """What speaks against the files in any layer of any type, as they are shipped as a whole."""
    again = "Make the files again from these results."
    if len(failed := table[table["reason"].str.startswith(FAILED_PICK)]):
        status = failed["reason"].iloc[0].removeprefix(FAILED_PICK).partition(":")[0]
        return f"do not use {files}, whose choice fails ({status}) on {named(failed)}. {again}"
    if len(slower := table[table["outcome"] == SLOWER]):
        return f"do not use {files}, whose choice is slower on {named(slower)}. {again}"
    if untimed := table.loc[table["reason"] == UNTIMED_PICK, "count"].sum():
        return (
            f"do not rely on {files} yet, as nothing has timed its choice for "
            f"{counted(untimed, 'layer')}. `mali-gemm-lab verify --run` times that in ACL."
        )
    return ""


def advice(total: Total, rows: pd.DataFrame, files: str, foreign_to: str) -> str:
    """`foreign_to` names the target, unless the `rows` were measured on it."""
    table, outcomes = total.table, total.counted["best_outcome"]
    unreached = table["reason"].isin([choices.NOT_MEASURED, choices.PLANNED])
    cut_short = unreached.any() or total.layers > table["count"].sum()
    if cut_short or total.share_of_time(outcomes == NOT_SEARCHED) >= _MUCH_UNSEARCHED:
        return f"search longer. {budget_needed(total, rows)}"
    if total.counted.empty:
        return "see the layers' reasons, which say why they have no time."
    gains = total.speedup() >= LEAST_DIFFERENCE
    noisy = (outcomes == NOISY) | (total.counted["outcome"] == NOISY)
    if total.share_of_time(noisy) >= _MUCH_NOISY or (gains and total.interval[0] <= 1):
        return "quieten the machine, by closing other programs, and then measure again."
    keep = "on this device, keep ACL's rules" if foreign_to else "keep ACL's rules"
    if not gains:
        return f"{keep}."
    if not files and total.speedup("best_acl") < LEAST_DIFFERENCE:
        return f"{keep}, as the faster kernels are not among ACL's."
    if foreign_to:
        return f"repeat this on a {foreign_to} before you use any file from it."
    if files:
        return f"ship {files}."
    return "make the files for ACL, and see how much of this they deliver."


def budget_needed(total: Total, rows: pd.DataFrame) -> str:
    """An estimate, from this device's builds and launches, for the layers with no rival yet."""
    table = total.table
    open_us = table.loc[(table["best_outcome"] == NOT_SEARCHED) | table["heuristic_us"].isna()]
    usual_us = table["heuristic_us"].mean() if table["heuristic_us"].notna().any() else 0.0
    absent = math.ceil((total.layers - table["count"].sum()) / table["count"].mean())
    calls_us = [*open_us["heuristic_us"].fillna(usual_us), *[usual_us] * absent]
    points_s = sum(_POINT_OVERHEAD_S + _LAUNCHES_PER_POINT * us / 1e6 for us in calls_us)
    built = rows.loc[rows["build_s"] >= _LEAST_BUILD_S, "build_s"]
    build_s = built.median() if len(built) else _LEAST_BUILD_S
    seconds = _BUILDS * build_s + _POINTS_PER_SHAPE * points_s
    budget_s = math.ceil(seconds / _BUDGET_STEP_S) * _BUDGET_STEP_S
    return f"A budget of about {budget_s:,} s more would give every shape some rivals."
