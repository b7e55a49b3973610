"""Measure many points: which ones, in what order, and where."""

from mali_gemm_lab.sweeps.grid import sweep

__all__ = ["sweep"]
