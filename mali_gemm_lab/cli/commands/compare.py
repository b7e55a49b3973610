"""Say what got slower or faster between two sets of results, as after a driver update."""

from __future__ import annotations

import math
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.cli import tables
from mali_gemm_lab.core.verdict import FASTER, NOISY, SLOWER
from mali_gemm_lab.core.wording import counted, factor
from mali_gemm_lab.families.support.descriptions import spelt_out

if TYPE_CHECKING:
    import pandas as pd

_ROWS_SHOWN = 20
_REASON_CHARACTERS = 60
Setups = dict[str, "pd.DataFrame"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("before", metavar="BEFORE", help="a store or CSV of the earlier results")
    parser.add_argument("after", metavar="AFTER", help="one of the later results")
    parser.add_argument(
        "--fail-over",
        metavar="PERCENT",
        help="exit with status 1 if a config no longer runs on a shape, or is slower by more "
        "than this and beyond its noise",
    )
    for side in ("before", "after"):
        parser.add_argument(
            f"--{side}-setup",
            default="",
            metavar="TEXT",
            help=f"if {side.upper()} has several devices or drivers, part of the name of one",
        )


def run(arguments: Namespace) -> int:
    from mali_gemm_lab.analysis.point_changes import changes, changes_summary, regressions

    limit = None if arguments.fail_over is None else _percent(arguments.fail_over)
    before = _setups(arguments.before, arguments.before_setup, "--before-setup")
    after = _setups(arguments.after, arguments.after_setup, "--after-setup")
    pairs, compared, failed, noisy = _matched(before, after), 0, 0, 0
    for old, new in pairs:
        table = changes(before[old], after[new])
        print(f"Before: {old}\nAfter:  {new}")
        _print_changes(table)
        print(changes_summary(table, arguments.after, arguments.before))
        _print_cautions(table, before[old], after[new])
        compared += table["before_us"].notna().sum()
        noisy += (table["outcome"] == NOISY).sum()
        failed += 0 if limit is None else len(regressions(table, limit))
    if not compared:
        raise ValueError(
            f"nothing that ran in {arguments.before} is in {arguments.after}: measure the same "
            "configs on the same shapes, by running one sweep command for both"
        )
    if limit is None:
        return 0
    if not failed and (alone := before.keys() - {old for old, _ in pairs}):
        raise ValueError(
            f"nothing in {arguments.after} matches {'; '.join(sorted(alone))}, so the check cannot "
            "pass: choose what to compare with --before-setup and --after-setup"
        )
    points = counted(
        failed, "measurement no longer runs or is", "measurements no longer run or are"
    )
    verdict = f"Failed: {points}" if failed else "Passed: no measurement is"
    timed = sum(rows["time_us"].notna().sum() for rows in before.values())
    gaps = {"too noisy to tell": noisy, "not measured again": timed - compared}
    unjudged = [
        f"{counted(n, 'measurement was', 'measurements were')} {why}"
        for why, n in gaps.items()
        if n
    ]
    but = f" However, {' and '.join(unjudged)}." if unjudged else ""
    print(f"{verdict} more than {limit:g}% slower beyond the noise.{but}")
    return int(failed > 0)


def _percent(text: str) -> float:
    try:
        limit = float(text.removesuffix("%"))
    except ValueError:
        limit = math.nan
    if not 0 <= limit < math.inf:
        raise ValueError(f"--fail-over {text} is no percentage: give 0 or more, such as 5")
    return limit


def _setups(path: str, part: str, option: str) -> Setups:
    from mali_gemm_lab.analysis.setups import rows_of_setup, setups

    frame = lab.results(path)
    if not (found := setups(frame)):
        raise ValueError(f"{path} has no results: run a sweep first")
    kept = {name: setup for name, setup in found.items() if part.lower() in name.lower()}
    if not kept:
        raise ValueError(
            f"{option} {part} matches nothing in {path}, which has: {'; '.join(found)}"
        )
    return {name: rows_of_setup(frame, setup) for name, setup in kept.items()}


def _matched(before: Setups, after: Setups) -> list[tuple[str, str]]:
    """Two lone setups are matched whatever they are. Of several, each device meets itself."""
    if len(before) == len(after) == 1:
        return [(*before, *after)]  # type: ignore[list-item]
    old, new = (
        {name: (rows["device"].iloc[0], rows["protocol"].iloc[0]) for name, rows in side.items()}
        for side in (before, after)
    )
    pairs = [(a, b) for a in old for b in new if old[a] == new[b]]
    if not pairs or max(Counter(old[a] for a, _ in pairs).values()) > 1:
        raise ValueError(
            "it is not clear which results to compare: choose with --before-setup and "
            f"--after-setup. Before: {'; '.join(before)}. After: {'; '.join(after)}"
        )
    for side, names, matched in zip(
        ("before", "after"), (old, new), zip(*pairs, strict=True), strict=True
    ):
        for name in sorted(names.keys() - set(matched)):
            print(f"Not compared, as it is only in the results {side}: {name}")
    return pairs


def _print_changes(table: pd.DataFrame) -> None:
    from mali_gemm_lab.analysis.point_changes import BROKEN

    for outcome in (BROKEN, SLOWER, FASTER):
        rows = table[table["outcome"] == outcome].sort_values(
            "speedup", ascending=outcome == SLOWER
        )
        if rows.empty:
            continue
        shown = tables.with_shape(rows.head(_ROWS_SHOWN))
        more_time = (100 / shown["speedup"] - 100).map("{:.1f}% slower".format)
        words = {SLOWER: more_time, FASTER: shown["speedup"].map(factor) + " as fast"}
        shown["change"] = words.get(outcome, shown["reason"].str[:_REASON_CHARACTERS])
        shown["config"] = shown["config"].map(spelt_out)
        columns = ["shape", "dtype", "before_us", "after_us", "change", "config"]
        print(shown[columns].to_string(index=False, float_format="{:.1f}".format, na_rep="-"))
        if len(rows) > len(shown):
            print(f"and {len(rows) - len(shown):,} more")


def _print_cautions(table: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> None:
    from mali_gemm_lab.analysis.noise import noise_warning
    from mali_gemm_lab.analysis.schema import POINT_COLUMNS

    for side, rows in (("before", before), ("after", after)):
        if alone := len(rows.drop_duplicates(list(POINT_COLUMNS))) - len(table):
            print(f"{counted(alone, 'measurement was', 'measurements were')} measured only {side}.")
        if warning := noise_warning(rows):
            print(f"{side.capitalize()}: {warning}")
    if changed := table["kernel_changed"].sum():
        print(f"The kernel or its launch differs at {counted(changed, 'measurement')}.")
