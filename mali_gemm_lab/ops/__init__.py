"""The kernels on NumPy arrays."""

from mali_gemm_lab.ops.accuracy import with_errors
from mali_gemm_lab.ops.products import gemm, gemmlowp, matmul
from mali_gemm_lab.ops.q4_product import gemm_q4
from mali_gemm_lab.ops.reshapes import reshape_lhs, reshape_rhs
from mali_gemm_lab.ops.sums import col_sums, row_sums

__all__ = [
    "col_sums",
    "gemm",
    "gemm_q4",
    "gemmlowp",
    "matmul",
    "reshape_lhs",
    "reshape_rhs",
    "row_sums",
    "with_errors",
]
