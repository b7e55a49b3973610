"""MLGO, the heuristics file that ACL loads in place of its built-in rules."""

from mali_gemm_lab.formats.mlgo.reader import MlgoFile, read_mlgo
from mali_gemm_lab.formats.mlgo.writer import mlgo_text, write_mlgo

__all__ = ["MlgoFile", "mlgo_text", "read_mlgo", "write_mlgo"]
