"""Figures from Mesa's Mali compiler, which builds for a mock GPU and needs no board."""

from mali_gemm_lab.compiler.stats import compile_stats

__all__ = ["compile_stats"]
