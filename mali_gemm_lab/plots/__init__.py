"""Pictures of results: a frame in, matplotlib Axes out."""

from mali_gemm_lab.plots.cells import heatmap_cells
from mali_gemm_lab.plots.drawing import heatmap

__all__ = ["heatmap", "heatmap_cells"]
