"""The kernels on NumPy arrays."""

from mali_gemm_lab.ops.float_products import gemm
from mali_gemm_lab.ops.reshapes import reshape_lhs, reshape_rhs

__all__ = ["gemm", "reshape_lhs", "reshape_rhs"]
