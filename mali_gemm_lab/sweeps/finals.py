"""Who meets in a problem's next final. It follows from the rows alone, so finals can resume."""

from collections.abc import Iterable, Mapping

import pandas as pd

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.core.result import Result

FINALISTS = 3
FINALIST_MARGIN = 1.15
# A final can leave an outsider in front, who must then face the others too. Where dozens of
# configs are as good as each other, that would go on until all had had their turn.
MOST_CONTENDERS = 9


def finalists(results: Mapping[Config, Result], choice: Config | None) -> list[Config]:
    """The fastest few and ACL's choice, or nobody if no final is owed."""
    times = {config: result.time_us for config, result in results.items() if result.time_us}
    if len(times) < 2 or too_close_to_rank(
        (results[config].stopped_by, results[config].measured_at) for config in times
    ):
        return []
    # A coarse timer gives equal times, and a later run must rank them as this one did.
    order = sorted(times, key=lambda c: (times[c], results[c].stopped_by != "final", str(c)))
    ranked = order[:FINALISTS]
    chosen = [config for config in ranked if times[config] <= FINALIST_MARGIN * times[ranked[0]]]
    if choice is not None and choice in times and choice not in chosen:
        chosen.append(choice)
    within_acl = next((config for config in order if config.in_acl), None)
    if within_acl is not None and within_acl not in chosen:
        chosen.append(within_acl)
    if len(chosen) == 1:
        chosen = ranked[:2]  # a wide lead can be luck too
    settled = all(results[c].stopped_by == "final" for c in chosen if c in (chosen[0], choice))
    return [] if settled else chosen


def too_close_to_rank(timed: Iterable[tuple[str, str]]) -> bool:
    """Whether finals have used up their contenders since the problem last got a new time.

    It takes the `stopped_by` and `measured_at` of each timed row.
    """
    rows = list(timed)
    newest = max((when for rule, when in rows if rule != "final"), default="")
    return sum(rule == "final" and when >= newest for rule, when in rows) >= MOST_CONTENDERS


def unconfirmed_winners(rows: pd.DataFrame) -> tuple[int, int]:
    """Count the problems whose close winner was in no final: (still owed one, too close to rank).

    A fixed number of samples or an early stop leaves the first kind, a crowd of equals the second.
    """
    timed = rows[rows.status == "ok"]
    ranked = timed.assign(outsider=timed.stopped_by != "final").sort_values(["time_us", "outsider"])
    crowded = [
        too_close_to_rank(zip(times.stopped_by, times.measured_at, strict=True))
        for _, times in ranked.groupby(list(PROBLEM_FIELDS))
        if len(times) > 1
        and times.outsider.iloc[0]
        and times.time_us.iloc[1] <= FINALIST_MARGIN * times.time_us.iloc[0]
    ]
    return crowded.count(False), crowded.count(True)
