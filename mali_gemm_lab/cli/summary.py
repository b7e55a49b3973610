"""What `sweep` and `tune` print when they end."""

from __future__ import annotations

from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.cli import tables
from mali_gemm_lab.core.result import emulated_in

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
        _print_regret(rows)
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


def _print_regret(rows: pd.DataFrame) -> None:
    from mali_gemm_lab.analysis import layer_gains, model_totals
    from mali_gemm_lab.heuristics.acl.targets import is_that_mali
    from mali_gemm_lab.plots.summaries import of_coverage

    table = lab.regret(rows).dropna(subset="best_us")
    if table.empty:
        return
    device, target, release = rows.iloc[0][["device", "target", "release"]]
    shown = tables.with_shape(table)
    shown["gain"] = shown.speedup.map("{:.2f}x".format, na_action="ignore").mask(shown.tie, "tie")
    against_acl = ["heuristic_us", "gain"] if target else []
    shown["form"] = shown.conv_form.str.partition("(")[0].mask(shown.op == "matmul", "matmul")
    columns = [
        "shape",
        "dtype",
        *["form"] * bool(shown.form.any()),
        "count",
        "best_us",
        *against_acl,
        "best_config",
    ]
    shown = shown[columns].rename(columns={"heuristic_us": "acl_us"})
    print(shown.to_string(index=False, float_format="{:.1f}".format, na_rep="-"))
    if table.heuristic_us.notna().any():
        total = model_totals(layers := layer_gains(rows)).iloc[0]
        print(
            f"In total, ACL's choices for {target} take {total.heuristic_us / 1e3:.3f} ms "
            f"and the best take {total.best_us / 1e3:.3f} ms ({total.speedup:.2f}x). "
            f"A tie counts as no gain.{of_coverage(layers)}"
        )
    if target and not is_that_mali(device, target, release):
        print(f"These are times of {device}. They say nothing about a Mali {target}.")
