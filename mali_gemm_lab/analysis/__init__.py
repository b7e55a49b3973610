"""Frames in, frames out: the results frame, and what can be worked out from it."""

from mali_gemm_lab.analysis.comparison import compare
from mali_gemm_lab.analysis.frame import problem_of, results_frame
from mali_gemm_lab.analysis.launches import launch_times
from mali_gemm_lab.analysis.learning import learn
from mali_gemm_lab.analysis.point_changes import changes
from mali_gemm_lab.analysis.regrets import regret
from mali_gemm_lab.analysis.totals import layer_gains, model_totals

__all__ = [
    "changes",
    "compare",
    "launch_times",
    "layer_gains",
    "learn",
    "model_totals",
    "problem_of",
    "regret",
    "results_frame",
]
