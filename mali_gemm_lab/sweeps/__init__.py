"""Measure many points: which ones, in what order, and where."""

from mali_gemm_lab.sweeps.grid import sweep
from mali_gemm_lab.sweeps.tune.tune import tune

__all__ = ["sweep", "tune"]
