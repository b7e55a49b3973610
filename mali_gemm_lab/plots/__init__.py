"""Pictures of results: a frame in, matplotlib Axes out."""

from mali_gemm_lab.plots.anatomy import work_items
from mali_gemm_lab.plots.comparisons import comparison
from mali_gemm_lab.plots.compiled import heatmap_cells
from mali_gemm_lab.plots.crossings import thresholds
from mali_gemm_lab.plots.decisions import decision_map
from mali_gemm_lab.plots.drawing import heatmap
from mali_gemm_lab.plots.layers import layer_times
from mali_gemm_lab.plots.layouts import kernel_layout
from mali_gemm_lab.plots.precisions import precision
from mali_gemm_lab.plots.regions import decision_cells
from mali_gemm_lab.plots.report import report_html, write_report
from mali_gemm_lab.plots.roofs import roofline
from mali_gemm_lab.plots.standings import race

__all__ = [
    "comparison",
    "decision_cells",
    "decision_map",
    "heatmap",
    "heatmap_cells",
    "kernel_layout",
    "layer_times",
    "precision",
    "race",
    "report_html",
    "roofline",
    "thresholds",
    "work_items",
    "write_report",
]
