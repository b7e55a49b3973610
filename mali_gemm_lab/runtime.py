"""Keeps the released import path `mali_gemm_lab.runtime.peaks` working. Add nothing here."""

import sys

from mali_gemm_lab.doctor import peaks

__all__ = ["peaks"]

sys.modules[f"{__name__}.peaks"] = peaks
