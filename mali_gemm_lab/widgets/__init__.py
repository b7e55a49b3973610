"""The notebooks' views. Each function returns a `View`: show it, and read its `.frame`."""

from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.views.compare import compare
from mali_gemm_lab.widgets.views.decisions import decisions
from mali_gemm_lab.widgets.views.explore import explore
from mali_gemm_lab.widgets.views.inside import inside
from mali_gemm_lab.widgets.views.model import model
from mali_gemm_lab.widgets.views.precision import precision
from mali_gemm_lab.widgets.views.race import race
from mali_gemm_lab.widgets.views.thresholds import thresholds
from mali_gemm_lab.widgets.views.tune import tune

__all__ = [
    "View",
    "compare",
    "decisions",
    "explore",
    "inside",
    "model",
    "precision",
    "race",
    "thresholds",
    "tune",
]
