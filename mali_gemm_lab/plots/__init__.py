"""Pictures of results: a frame in, matplotlib Axes out."""

from mali_gemm_lab.plots.cells import heatmap_cells
from mali_gemm_lab.plots.crossings import thresholds
from mali_gemm_lab.plots.drawing import heatmap
from mali_gemm_lab.plots.layers import layer_times
from mali_gemm_lab.plots.roofs import roofline

__all__ = ["heatmap", "heatmap_cells", "layer_times", "roofline", "thresholds"]
