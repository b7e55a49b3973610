"""Results in words: ACL's choice against the best, and all that is known of one row."""

import json
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of, regret
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.plots.heatmap.wording import number
from mali_gemm_lab.widgets.base import markup

_OTHERS_LISTED = 12


def gap(frame: pd.DataFrame) -> str:
    """One problem's frame: how far ACL's choice is from the best config in it."""
    if not (frame["status"] == "ok").any():
        return ""
    row = regret(frame).iloc[0]
    choice, best = f"ACL's choice for {row['target']}", f"{number(row['best_us'])} µs"
    if pd.isna(row["heuristic_us"]):
        why = row["reason"].partition(": add it")[0]
        return f"{choice} has no time ({why}). The best takes {best}: {row['best_config']}"
    takes = f"{choice} takes {number(row['heuristic_us'])} µs on this device"
    stand_ins = f" Emulated here: {row['emulated']}." if row["emulated"] else ""
    if row["heuristic_config"] == row["best_config"]:
        return f"{takes}, and nothing measured is faster.{stand_ins}"
    if row["tie"]:
        return f"{takes}, a tie with the best ({best}): their spreads overlap.{stand_ins}"
    faster = f"is {row['speedup']:.2f}× as fast, at {best}"
    return f"{takes}. The best, {row['best_config']}, {faster}.{stand_ins}"


def row_details(row: Any, device: DeviceInfo | None, compiled: str = "") -> str:
    """HTML for a result. `device` is None for a recorded one; `compiled` follows the times."""
    whose = "  (ACL's choice)" if row["acl_choice"] else ""
    html = markup.paragraph(f"{row['config']}{whose}", "heading")
    if row["status"] == "ok":
        html += markup.table(_figures(row))
    else:
        status = row["status"].replace("_", " ").capitalize()
        html += markup.paragraph(f"{status}: {row['reason']}".removesuffix(": "), "note")
    html += compiled
    try:
        config, job = families.config(row["config"]), Job.measuring(problem_of(row))
        plan = families.plan(config, job, device or DeviceInfo(name=row["device"]))
    except ValueError:  # refused, as the row says, or a family that is not defined here
        return html
    html += markup.table(_launches(row, plan), ["Launch", "µs", "Share", "Global size", "Local"])
    if device is None:
        html += markup.paragraph(
            "Sizes, options and source are today's for a plain GPU: a recording does not keep them."
        )
    for launch in plan.launches:
        options = markup.preformatted(" ".join(launch.program.options))
        source = markup.preformatted(launch.program.source)
        html += markup.folded(f"Build options and source of {launch.name}", options + source)
    return html


def cell_details(rows: pd.DataFrame, device: DeviceInfo | None, compiled: str) -> str:
    """The first row in full, with the HTML `compiled`, and the next in brief."""
    if rows.empty:
        return markup.paragraph("No config in this cell was measured.", "note")
    html = row_details(rows.iloc[0], device, compiled)
    others = [
        (
            row.config + "  (ACL's choice)" * row.acl_choice,
            f"{number(row.time_us)} µs" if row.status == "ok" else row.status,
            row.reason,
        )
        for row in rows.iloc[1 : 1 + _OTHERS_LISTED].itertuples()
    ]
    return html + (markup.table(others, ["Next in this cell", "", ""]) if others else "")


def _figures(row: Any) -> list[tuple[str, str]]:
    unit = "GOPS" if row["dtype"].startswith("qasymm8") else "GFLOPS"
    figures = [("Median time", f"{number(row['time_us'])} µs, {number(row['gflops'])} {unit}")]
    if pd.notna(row["time_p20_us"]):
        spread = f"{number(row['time_p20_us'])} to {number(row['time_p80_us'])} µs"
        figures.append(
            ("Spread", f"{spread} (20th to 80th percentile of {row['samples']} samples)")
        )
    if row["prepare_us"] > 0:
        figures.append(("One-off packing", f"{number(row['prepare_us'])} µs, not in the time"))
    if row["emulated"]:
        figures.append(("Emulated", row["emulated"]))
    return figures


def _launches(row: Any, plan: Plan) -> list[list[str]]:
    times = json.loads(row["launches"] or "{}")
    total = sum(times.get(launch.name, 0) for launch in plan.launches if launch.phase == "run")
    lines = []
    for launch in plan.launches:
        us = times.get(launch.name)
        share = "once" if launch.phase == "prepare" else f"{us / total:.0%}" if us else "–"
        local = "×".join(map(str, launch.local_size)) if any(launch.local_size) else "driver's"
        size = "×".join(map(str, launch.global_size))
        lines.append([launch.name, number(us) if us else "–", share, size, local])
    return lines
