"""What a click on a picture shows: a point's times, launches, build options and source."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.analysis.launches import launch_costs
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.wording import duration, number
from mali_gemm_lab.families.support.descriptions import in_words, spelt_out
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.summaries import of_one_problem

_OTHERS_LISTED = 12


def row_details(row: Any, device: DeviceInfo | None, compiled: str = "") -> str:
    """HTML for a result, or for a planned point, which has no `status`.

    `device` is None for a recording, and the HTML `compiled` follows the times.
    """
    page = html.paragraph(_name(row), "heading")
    if "status" not in row:
        page += html.paragraph("Not measured", "note")
    elif row["status"] == "ok":
        page += html.table(_times(row))
    else:
        status = row["status"].replace("_", " ").capitalize()
        page += html.paragraph(f"{status}: {row['reason']}".removesuffix(": "), "note")
    page += compiled
    try:
        config, job = families.config(row["config"]), Job.measuring(problem_of(row))
        plan = families.plan(config, job, device or DeviceInfo(name=row["device"]))
    except ValueError:  # refused, as the row says, or a family that is not defined here
        return page
    header = ["Launch", "µs", "Share", "Threads", "Local size"]
    page += html.table(_launches(row, plan), header)
    if device is None:
        page += html.paragraph(
            "A recording keeps only times. The sizes, options and source below are those that "
            "the lab would use today, on a GPU with no extensions."
        )
    for launch in plan.launches:
        options = html.preformatted(" ".join(launch.program.options))
        source = html.preformatted(launch.program.source)
        page += html.folded(f"Build options and source of {launch.name}", options + source)
    return page


def cell_details(points: Sequence[Any], device: DeviceInfo | None, compiled: str) -> str:
    """The first of a cell's results and planned points in full, and the next in brief."""
    if not points:
        return html.paragraph("No config in this cell was measured.", "note")
    others = [
        (_name(row), duration(row["time_us"]) if status == "ok" else status, row.get("reason", ""))
        for row in points[1 : 1 + _OTHERS_LISTED]
        for status in [row.get("status", "not measured")]
    ]
    listing = html.table(others, ["Also in this cell", "", ""]) if others else ""
    return row_details(points[0], device, compiled) + listing


def _name(row: Any) -> str:
    return "ACL's choice: " * bool(row["acl_choice"]) + in_words(row["config"])


def layer_details(layer: pd.Series, rows: pd.DataFrame, device: DeviceInfo | None) -> str:
    """ACL's choice and the best configs of one row of `layer_gains`, whose results are `rows`."""
    shape = "×".join(str(layer[size]) for size in "mnk")
    if rows.empty:
        return html.paragraph(f"{shape} is not measured.")
    page = html.paragraph(f"{layer['name']} {shape}: {of_one_problem(rows)}".strip(), "result")
    for text in dict.fromkeys(layer[["heuristic_config", "best_acl_config", "best_config"]]):
        for _, row in rows[rows["config"] == text].iterrows():
            page += row_details(row, device)
    return page


def _times(row: Any) -> list[tuple[str, str]]:
    unit = "GOPS" if row["dtype"].startswith("qasymm8") else "GFLOPS"
    lines = [("Median time", f"{number(row['time_us'])} µs, {number(row['gflops'])} {unit}")]
    if pd.notna(row["time_p20_us"]):
        spread = f"{number(row['time_p20_us'])} to {number(row['time_p80_us'])} µs"
        lines.append(("Spread", f"{spread} (20th to 80th percentile of {row['samples']} samples)"))
    if row["prepare_us"] > 0:
        lines.append(("One-off packing", f"{number(row['prepare_us'])} µs, not in the time"))
    if row["emulated"]:
        lines.append(("Emulated", f"{row['emulated']} support, which the device lacks"))
    lines.append(("As text", spelt_out(row["config"])))
    return lines


def _launches(row: Any, plan: Plan) -> list[list[str]]:
    lines = []
    for launch, us, part in launch_costs(plan, row.get("launches", "")):
        share = "once" if launch.phase == "prepare" else f"{part:.0%}" if us else "–"
        local = "×".join(map(str, launch.local_size)) if any(launch.local_size) else "the driver's"
        size = "×".join(map(str, launch.global_size))
        lines.append([launch.name, number(us) if us else "–", share, size, local])
    return lines
