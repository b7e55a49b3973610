"""What the commands that measure share: their options, and their closing summary."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mali_gemm_lab as lab
from mali_gemm_lab.cli import options, tables
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.core.result import emulated_in

if TYPE_CHECKING:
    import pandas as pd

_KEYWORDS = (
    *("target", "release", "device", "store", "timeout_s"),
    *("scheduler", "samples", "remeasure", "cold"),
)
_REASONS_SHOWN = 5


def add_arguments(parser: ArgumentParser) -> None:
    options.add_rules(parser)
    parser.add_argument("--device", help="part of a platform's or a device's name")
    parser.add_argument("--samples", type=int, help="timed launches; default: until settled")
    parser.add_argument("--store", help="the SQLite file that keeps each result as it arrives")
    parser.add_argument("--remeasure", action="store_true", help="ignore what the store has")
    parser.add_argument("--cold", action="store_true", help="flush the caches before each launch")
    parser.add_argument(
        "--timeout",
        dest="timeout_s",
        type=float,
        metavar="SECONDS",
        help="for one point's launches",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="measure on this Dask cluster")
    parser.add_argument("--out", metavar="CSV", help="write every row to this file")


def keywords(arguments: Namespace) -> dict[str, Any]:
    options.check_writable(arguments.out)
    if arguments.out:
        _check_nothing_is_lost(arguments)
    return {name: getattr(arguments, name) for name in _KEYWORDS}


def _check_nothing_is_lost(arguments: Namespace) -> None:
    from mali_gemm_lab.store.merging import names_a_store

    out = Path(arguments.out).expanduser().resolve()
    for option in ("store", "shapes", "source"):
        given = getattr(arguments, option, None)
        if given and Path(given).expanduser().resolve() == out:
            raise ValueError(f"--out would overwrite the {option}: give the CSV another name")
    if names_a_store(out):
        raise ValueError(f"--out writes a CSV, and {out.name} names a store: did you mean --store?")


def finish(frame: pd.DataFrame, out: str | None) -> None:
    if out:
        lab.formats.write_results(frame, out)
    print_summary(frame)
    if out:
        print(f"Wrote {len(frame):,} rows to {out}")


def print_summary(frame: pd.DataFrame) -> None:
    for (device, driver), rows in frame.groupby(["device", "driver"], sort=False):
        statuses = ", ".join(f"{n:,} {status}" for status, n in rows.status.value_counts().items())
        print(f"Measured on {device} ({driver}): {statuses}")
        tables.print_reasons(rows[rows.status != "ok"], _REASONS_SHOWN)
        if stand_ins := emulated_in(rows.emulated):
            print(f"  Some rows ran on stand-ins for: {', '.join(stand_ins)}")
        if throttled := rows.throttled.sum():
            print(
                f"  {throttled:,} rows were timed while the device was throttled. "
                "Let it cool and run the same command again, which measures those rows anew."
            )
        _print_regret(rows)
        _print_unconfirmed(rows)


def _print_unconfirmed(rows: pd.DataFrame) -> None:
    """A fixed count, an early stop or a crowd of equals can leave a winner without a final."""
    from mali_gemm_lab.sweeps.finals import FINALIST_MARGIN, too_close_to_rank

    timed = rows[rows.status == "ok"]
    ranked = timed.assign(outsider=timed.stopped_by != "final").sort_values(["time_us", "outsider"])
    crowded = [
        too_close_to_rank(zip(times.stopped_by, times.measured_at, strict=True))
        for _, times in ranked.groupby(list(PROBLEM_FIELDS))
        if len(times) > 1
        and times.outsider.iloc[0]
        and times.time_us.iloc[1] <= FINALIST_MARGIN * times.time_us.iloc[0]
    ]
    if owed := crowded.count(False):
        if rows.protocol.iloc[0].endswith("-auto"):
            remedy = "Run the same command again to hold those finals."
        else:
            remedy = "With --samples, only `mali-gemm-lab tune` holds finals."
        print(f"Close winners that were not measured again in a final: {owed:,}. {remedy}")
    if undecided := crowded.count(True):
        print(
            f"Problems whose finals found no clear winner: {undecided:,}. "
            "Treat their fastest configs as equally good."
        )


def _print_regret(rows: pd.DataFrame) -> None:
    from mali_gemm_lab.heuristics.acl.targets import is_that_mali

    table = lab.regret(rows).dropna(subset="best_us")
    if table.empty:
        return
    device, target, release = rows.iloc[0][["device", "target", "release"]]
    shown = tables.with_shape(table)
    shown["gain"] = shown.speedup.map("{:.2f}x".format, na_action="ignore").mask(shown.tie, "tie")
    against_acl = ["heuristic_us", "gain"] if target else []
    columns = ["shape", "dtype", "count", "best_us", *against_acl, "best_config"]
    shown = shown[columns].rename(columns={"heuristic_us": "acl_us"})
    print(shown.to_string(index=False, float_format="{:.1f}".format, na_rep="-"))
    both = table.dropna(subset="heuristic_us")
    if len(both):
        acl, best = ((both[column] * both["count"]).sum() for column in ("heuristic_us", "best_us"))
        print(
            f"In total, ACL's choices for {target} take {acl / 1e3:.3f} ms "
            f"and the best take {best / 1e3:.3f} ms ({acl / best:.2f}x)."
        )
    if target and not is_that_mali(device, target, release):
        print(f"These are times of {device}. They say nothing about a Mali {target}.")
