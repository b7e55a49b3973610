"""What `sweep`, `tune` and `export` print when they end."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.cli import tables
from mali_gemm_lab.cli.options import files_for_acl
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.families.support.descriptions import spelt_out

if TYPE_CHECKING:
    import pandas as pd

_REASONS_SHOWN = 5


def write_and_summarise(frame: pd.DataFrame, out: str | None) -> None:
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
            print(f"  Some rows emulate features that the device lacks: {', '.join(stand_ins)}")
        if throttled := rows.throttled.sum():
            print(
                f"  {throttled:,} rows were timed while the device was throttled. "
                "Let it cool and run the same command again, which measures those rows anew."
            )
        _print_layers(rows)
        _print_unconfirmed(rows)


def _print_unconfirmed(rows: pd.DataFrame) -> None:
    from mali_gemm_lab.sweeps.finals import unconfirmed_winners

    owed, undecided = unconfirmed_winners(rows)
    if owed:
        if rows.protocol.iloc[0].endswith("-auto"):
            remedy = "Run the same command again to do that."
        else:
            remedy = "With --samples, only `mali-gemm-lab tune` does that."
        print(
            f"Problems whose fastest configs are close, and were not measured again: {owed:,}. "
            f"{remedy}"
        )
    if undecided:
        print(
            f"Problems with no clear winner, even when measured again: {undecided:,}. "
            "Treat their fastest configs as equally good."
        )


def _print_layers(rows: pd.DataFrame) -> None:
    from mali_gemm_lab.analysis.gain.sentences import in_a_word

    has_target = rows["target"].any()
    table = (lab.gain(rows).table if has_target else lab.regret(rows)).dropna(subset="best_us")
    if table.empty:
        return
    shown = tables.with_shape(table).rename(columns={"heuristic_us": "acl_us"})
    shown["form"] = shown.conv_form.str.partition("(")[0].mask(shown.op == "matmul", "matmul")
    columns = ["shape", "dtype", *["form"] * bool(shown.form.any()), "count", "best_us"]
    if has_target:
        shown["best_gain"] = in_a_word(table)
        columns += ["acl_us", "best_gain"]
    shown = shown[columns].assign(best_config=shown["best_config"].map(spelt_out))
    print(shown.to_string(index=False, float_format="{:.1f}".format, na_rep="-"))


def print_gain(frame: pd.DataFrame, arguments: Namespace, with_files: bool = True) -> None:
    """The gain of the command's files, as ACL will read them, or else of the best configs."""
    files = files_for_acl.read(arguments) if with_files else {}
    for _, rows in frame.groupby(["device", "driver", "protocol"], sort=False):
        if arguments.target or rows["target"].any():
            gained = lab.gain(rows, arguments.target, release=arguments.release, **files)
            print("", gained, *gained.details, sep="\n")
