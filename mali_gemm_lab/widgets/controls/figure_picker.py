"""Explore's share of Mesa's compiler: its controls, its background builds and a cell's figures."""

from dataclasses import dataclass
from typing import Any

import ipywidgets
import pandas as pd
import traitlets

from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.compiler.recorded import RECORDED_TARGETS
from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.plots.heatmap import compiler_figures as lookup
from mali_gemm_lab.plots.heatmap.cells import Cells
from mali_gemm_lab.plots.heatmap.compiler_cells import kernels_wanted
from mali_gemm_lab.plots.heatmap.wording import FIGURE_NAMES
from mali_gemm_lab.widgets.base import markup
from mali_gemm_lab.widgets.base.background import RunBar, Work
from mali_gemm_lab.widgets.controls.pickers import dropdown
from mali_gemm_lab.widgets.panes import compiler_figures


@dataclass(frozen=True)
class Overlay:
    """The `keywords` to give `heatmap`, and a `note` if they are less than was asked for."""

    keywords: dict[str, Any]
    note: str = ""


class FigurePicker(ipywidgets.VBox):
    """`value` is (what to colour by, whether to draw the borders)."""

    value = traitlets.Tuple()

    def __init__(self) -> None:
        options = [("GFLOPS", "gflops"), *((label, name) for name, label in FIGURE_NAMES.items())]
        self.colour = dropdown("Colour by", options)
        self.borders = ipywidgets.Checkbox(True, **markup.labelled("Occupancy and spill borders"))
        super().__init__([self.colour, self.borders], value=("gflops", True))
        for control in self.children:
            control.observe(self._changed, "value")

    def _changed(self, _change: Any) -> None:
        # A map of a figure always has them.
        self.borders.disabled = self.colour.value != "gflops"
        self.value = (self.colour.value, self.borders.value or self.borders.disabled)

    def overlay(self, target: str) -> Overlay:
        value, borders = self.value
        if not borders:
            return Overlay({})
        lacking = "there are no borders" if value == "gflops" else "this shows GFLOPS"
        if target not in GPU_IDS:
            return Overlay(
                {}, f"Mesa's compiler has no {target}, so {lacking}. It has {', '.join(GPU_IDS)}."
            )
        if target not in RECORDED_TARGETS and not installation.installed():
            return Overlay(
                {},
                f"No figures are recorded for {target}, so {lacking}. Choose "
                f"{' or '.join(RECORDED_TARGETS)}, or run `{installation.INSTALL_COMMAND}`.",
            )
        return Overlay(({} if value == "gflops" else {"value": value}) | {"stats": True})


def build_missing(cells: Cells, target: str, work: Work, bar: RunBar) -> bool:
    """Build what the picture lacks, if there is a compiler. Returns whether to redraw."""
    if not (work.measure and installation.installed()) or work.due:
        return False
    points = lookup.points_of(kernels_wanted(cells), target)
    known = compiler.known_builds(points, target)
    if not (missing := [p for p in points if p.request and known[p.request] is None]):
        return False
    work.settle()
    outcome = bar.status.value
    try:
        builds = compiler_figures.build_between_timings(missing, target, work, bar.tell)
    finally:
        bar.status.value = outcome
    if work.due and not work.superseded:
        bar.tell("Stopped: Run builds the other kernels with Mesa")
    return bool(builds) and not work.superseded


def cell_figures(rows: pd.DataFrame, target: str) -> str:
    """HTML for the first of a cell's rows: whatever is cached or recorded."""
    if target not in GPU_IDS or not (points := lookup.points_of(rows.iloc[:1], target)):
        return ""
    stats = compiler.stats_frame(points, compiler.known_builds(points, target), target)
    if installation.installed():
        unbuilt = stats["status"] == compiler.NOT_RECORDED
        stats.loc[unbuilt, ["status", "reason"]] = "not built", "Run builds it, with the borders on"
    return compiler_figures.figures_html(stats)
