"""Who meets in a problem's next final. It follows from the rows alone, so finals can resume."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice

import pandas as pd

from mali_gemm_lab.analysis.verdicts import CLOSE_IN_A_FINAL
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.verdict import NOISY, verdict

FINALISTS = 3
FINALIST_MARGIN = 1.15
# A final can leave an outsider in front, who must then face the others too. Where dozens of
# configs are as good as each other, that would go on until all had had their turn.
MOST_CONTENDERS = 9


def finalists(
    results: Mapping[Config, Result],
    choice: Config | None,
    in_a_file: Callable[[Config], bool],
    again: bool = False,
) -> list[Config]:
    """ACL's choice and then its strongest rivals, or nobody if no final is owed.

    `in_a_file` says whether an MLGO file can make ACL run a config. With `again`, a final that
    has been held is owed once more.
    """
    times = {config: result.time_us for config, result in results.items() if result.time_us}
    if len(times) < 2:
        return []
    # A coarse timer gives equal times, and a later run must rank them as this one did.
    order = sorted(times, key=lambda c: (times[c], results[c].stopped_by != "final", str(c)))
    close = [c for c in order[:FINALISTS] if times[c] <= FINALIST_MARGIN * times[order[0]]]
    needed, champions = [order[0]], []
    if choice in times:
        needed = [choice, *_claimants(order, choice, in_a_file)]
        tried = [config for config in order if results[config].stopped_by == "final"]
        champions = [*tried[:1], *islice(filter(in_a_file, tried), 1)]

    def has_met(config: Config) -> bool:
        result = results[config]
        paired = config == needed[0] or not result.speedups or str(needed[0]) in result.speedups
        return result.stopped_by == "final" and paired

    crowded = too_close_to_rank((results[c].stopped_by, results[c].measured_at) for c in times)
    if not again and (
        all(map(has_met, needed)) or (crowded and (choice not in times or has_met(choice)))
    ):
        return []
    chosen = list(dict.fromkeys([*needed, *close, *champions]))
    # A wide lead can be luck too.
    return chosen if len(chosen) > 1 else list(dict.fromkeys([*chosen, *order]))[:2]


def _claimants(
    order: list[Config], choice: Config, in_a_file: Callable[[Config], bool]
) -> Iterator[Config]:
    """Those whose lead over ACL's choice a total or a file may rest on."""
    yield order[0]
    yield from islice((config for config in order if config.in_acl), 1)
    for_mlgo = next((config for config in order if config == choice or in_a_file(config)), choice)
    yield for_mlgo
    for base in dict.fromkeys([choice, for_mlgo]):
        # A tuner file may give either of these another local size.
        yield next(c for c in order if type(c) is type(base) and replace(c, lws=base.lws) == base)


def is_noisy(results: Mapping[Config, Result], choice: Config | None) -> bool:
    """Whether a final could not tell the fastest rival from ACL's choice."""
    times = {config: result.time_us for config, result in results.items() if result.time_us}
    if choice not in times or len(times) < 2:
        return False
    rival = min(times.keys() - {choice}, key=times.__getitem__)
    if (bounds := results[rival].speedups.get(str(choice))) is None:
        return False
    return bool(
        verdict(bounds[0], times[choice] / times[rival], bounds[1], CLOSE_IN_A_FINAL) == NOISY
    )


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
