"""One kernel's figures from Mesa's compiler, as HTML."""

from typing import Any

import pandas as pd

from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.compiler.points import plan_point
from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.wording import counted
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.heatmap.compiler_wording import figure_text
from mali_gemm_lab.plots.heatmap.slice import Slice
from mali_gemm_lab.plots.heatmap.wording import FIGURE_NAMES


def figures_html(stats: pd.DataFrame, narrow: bool = False) -> str:
    """The one row of a `compile_stats` frame, or why it has no figures, and the credit."""
    row: Any = stats.iloc[0]
    if row["status"] == "ok":
        texts = {name: figure_text(row[name]) for name in FIGURE_NAMES}
        texts["occupancy"] = "half" if row["occupancy"] < 1 else "full"
        names, values = list(FIGURE_NAMES.values()), list(texts.values())
        pairs = zip(names, values, strict=True)
        page = html.table(pairs) if narrow else html.table([values], names)
        if row["emulated"]:
            stand_in = f"Mesa lacks {row['emulated']}, so it built an emulation."
            page += html.paragraph(stand_in, "note")
        page += html.paragraph(row["reason"], "note")
    else:
        status = row["status"].replace("_", " ").capitalize()
        page = html.paragraph(f"{status}: {row['reason']}", "note")
    return page + html.paragraph(compiler.credit(stats))


def cell_figures(problem: Problem, config: Config, target: str) -> str:
    """Whatever is cached or recorded for this kernel."""
    if target not in GPU_IDS:
        return ""
    first = [plan_point(problem, config, target)]
    stats = compiler.stats_frame(first, compiler.known_builds(first, target), target)
    if installation.installed():
        unbuilt = stats["status"] == compiler.NOT_RECORDED
        remedy = "to build it, tick Register borders and press Run"
        stats.loc[unbuilt, ["status", "reason"]] = "not built", remedy
    return figures_html(stats)


def figures_remark(cut: Slice) -> str:
    """Whose figures a heatmap shows, and how to get those that it lacks."""
    page = html.paragraph(f"{compiler.CAVEAT}.")
    if lacking := sum(not entry.figures for entry in cut.on_screen):
        remedy = (
            f"`{installation.INSTALL_COMMAND}` sets up the compiler, which can build any config."
        )
        if installation.installed():
            remedy = "The view builds them when it runs. Click a cell for its reason."
        words = f"{counted(lacking, 'cell has', 'cells have')} no register counts. {remedy}"
        page = html.paragraph(words, "note") + page
    return page
