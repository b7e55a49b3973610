"""Users' files: shapes in, results in and out."""

from mali_gemm_lab.formats.recorded import recorded, recorded_names, replay
from mali_gemm_lab.formats.results import read_results, results_csv, write_results
from mali_gemm_lab.formats.shapes import shapes_csv
from mali_gemm_lab.formats.workloads import workload, workload_names

__all__ = [
    "read_results",
    "recorded",
    "recorded_names",
    "replay",
    "results_csv",
    "shapes_csv",
    "workload",
    "workload_names",
    "write_results",
]
