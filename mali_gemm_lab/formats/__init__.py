"""Read and write users' files: shapes, models, results, and the files that ACL loads."""

from mali_gemm_lab.formats.cltuner.tuner_file import read_tuner
from mali_gemm_lab.formats.cltuner.verification import verify_tuner
from mali_gemm_lab.formats.cltuner.writer import tuner_text, write_tuner
from mali_gemm_lab.formats.gemm_tuner.reader import read_gemm_tuner
from mali_gemm_lab.formats.gemm_tuner.writer import gemm_tuner_texts, write_gemm_tuner
from mali_gemm_lab.formats.mlgo import mlgo_text, read_mlgo, write_mlgo
from mali_gemm_lab.formats.recordings import recorded, recorded_names, replay
from mali_gemm_lab.formats.results import read_results, results_csv, write_results
from mali_gemm_lab.formats.shapes.writer import shapes_csv
from mali_gemm_lab.formats.workloads import workload, workload_names

__all__ = [
    "gemm_tuner_texts",
    "mlgo_text",
    "read_gemm_tuner",
    "read_mlgo",
    "read_results",
    "read_tuner",
    "recorded",
    "recorded_names",
    "replay",
    "results_csv",
    "shapes_csv",
    "tuner_text",
    "verify_tuner",
    "workload",
    "workload_names",
    "write_gemm_tuner",
    "write_mlgo",
    "write_results",
    "write_tuner",
]
