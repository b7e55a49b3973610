"""Frames in, frames out: the results frame, and what can be worked out from it."""

from mali_gemm_lab.analysis.frame import problem_of, results_frame
from mali_gemm_lab.analysis.regrets import regret

__all__ = ["problem_of", "regret", "results_frame"]
