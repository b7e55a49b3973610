"""What the views share of Mesa's compiler: building between timings, and figures as HTML."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.builds import Build, Request
from mali_gemm_lab.compiler.points import PlannedPoint
from mali_gemm_lab.plots.heatmap.compiler_wording import figure_text
from mali_gemm_lab.plots.heatmap.wording import FIGURE_NAMES
from mali_gemm_lab.sweeps.activity import device_is_busy
from mali_gemm_lab.widgets.base import markup
from mali_gemm_lab.widgets.base.background import Work

_POLL_S = 0.1


def build_between_timings(
    points: Iterable[PlannedPoint], target: str, work: Work, tell: Callable[[str], object]
) -> dict[Request, Build]:
    """The builds that end before `work` is due. They give way to a timing, and then go on."""
    wanted = {point.request: point for point in points if point.request}
    builds: dict[Request, Build] = {}
    interrupted = True

    def give_up() -> bool:
        nonlocal interrupted
        interrupted = interrupted or work.due or device_is_busy()
        return interrupted

    def report() -> None:
        count = f": {len(builds)} of {len(wanted)} kernels" if len(wanted) > 1 else ""
        tell(f"Building with Mesa for {target}{count}…")

    while interrupted and len(builds) < len(wanted) and not work.due:
        if device_is_busy():
            tell("Mesa's compiler waits for a timing to end…")
            time.sleep(_POLL_S)
            continue
        interrupted = False
        report()
        left = [point for request, point in wanted.items() if request not in builds]
        for request, build in compiler.build_points(left, target, give_up=give_up):
            builds[request] = build
            report()
    return builds


def figures_html(stats: pd.DataFrame, narrow: bool = False) -> str:
    """The one row of a `compile_stats` frame, or why it has no figures, and the credit."""
    row: Any = stats.iloc[0]
    if row["status"] == "ok":
        texts = {name: figure_text(row[name]) for name in FIGURE_NAMES}
        texts["occupancy"] = "half" if row["occupancy"] < 1 else "full"
        names, values = list(FIGURE_NAMES.values()), list(texts.values())
        pairs = zip(names, values, strict=True)
        html = markup.table(pairs) if narrow else markup.table([values], names)
        if row["emulated"]:
            stand_in = f"Mesa lacks {row['emulated']}: the figures are a stand-in's."
            html += markup.paragraph(stand_in, "note")
        html += markup.paragraph(row["reason"], "note")
    else:
        status = row["status"].replace("_", " ").capitalize()
        html = markup.paragraph(f"{status}: {row['reason']}", "note")
    return html + markup.paragraph(compiler.credit(stats))
