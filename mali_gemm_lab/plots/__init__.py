"""Pictures of results: a frame in, matplotlib Axes out."""

from mali_gemm_lab.plots.comparison import comparison
from mali_gemm_lab.plots.decisions.drawing import decision_map
from mali_gemm_lab.plots.decisions.regions import decision_cells
from mali_gemm_lab.plots.heatmap.compiler_cells import heatmap_cells
from mali_gemm_lab.plots.heatmap.drawing import heatmap
from mali_gemm_lab.plots.kernel_layout.drawing import kernel_layout
from mali_gemm_lab.plots.kernel_layout.work_items import work_items
from mali_gemm_lab.plots.layer_times import layer_times
from mali_gemm_lab.plots.precision import precision
from mali_gemm_lab.plots.race import race
from mali_gemm_lab.plots.report import report_html, write_report
from mali_gemm_lab.plots.roofline import roofline
from mali_gemm_lab.plots.thresholds import thresholds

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
