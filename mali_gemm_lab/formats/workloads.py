"""Lists of problems, from a built-in name, a file or a written shape."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Problem, as_dtype
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.formats.cltuner.reader import is_tuner_file, read_tuner_shapes
from mali_gemm_lab.formats.models import is_model_file, read_model
from mali_gemm_lab.formats.models.dims import Dims
from mali_gemm_lab.formats.shapes import read_shapes

_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
_UNREAD_MODELS = (".pt", ".pth", ".pb", ".h5", ".keras", ".safetensors", ".gguf", ".ort")
_SHAPE = re.compile(r"-?\d+(?:\s*[xX×]\s*-?\d+)+")
# The right operand of these products is computed at run time, so it is not constant.
_ATTENTION_PRODUCTS = ("_scores", "_context")


def workload(source: PathLike, dtype: str | None = None, dims: Dims | None = None) -> list[Problem]:
    """The problems of a built-in network, a file or one shape, in order and with repeats.

    Args:
        source: A name from `workload_names`; a shape written `MxNxK` or `MxNxKxB`; a CSV file of
            shapes; an ONNX or TFLite model; or a tuner file that ACL saved. A built-in name wins
            over a file of that name, so write `./resnet50` for the file.
        dtype: Replaces the element type of every problem.
        dims: The sizes of a model's dynamic dimensions, such as `{"sequence_length": 128}`.

    Raises:
        ValueError: The source cannot be read. A bad cell is named by its line and column.
    """
    dtype = None if dtype is None else as_dtype(dtype)
    path = as_path(source)
    if not isinstance(dims, Mapping | None):
        raise ValueError(f"dims={dims!r} does not name its sizes: write dims={{'seq': 128}}")
    if is_model_file(path):
        problems = read_model(path, dims or {})
    else:
        problems = _fixed_shapes(source, path)
        if dims:
            raise ValueError(
                f"{source} has no dynamic dimensions: leave out {', '.join(map(str, dims))}"
            )
    return [replace(problem, dtype=dtype) for problem in problems] if dtype else problems


def workload_names() -> list[str]:
    """The names of the built-in workloads, each of which `workload` accepts."""
    return sorted(path.stem for path in resource("data", "workloads").glob("*.csv"))


def _fixed_shapes(source: PathLike, path: Path) -> list[Problem]:
    if isinstance(source, str):
        text = source.strip().lower()
        if _SHAPE.fullmatch(text):
            return [_written_shape(text)]
        if text in workload_names():
            return _built_in(text)
        if not (path.suffix or os.sep in source or path.is_file()):
            error = unknown_name("workload", source, workload_names())
            raise ValueError(f"{error}; or give a file, or a shape such as 196x256x2304")
    if path.suffix.lower() in _UNREAD_MODELS:
        raise ValueError(f"{path}: {path.suffix} models are not read: export it as ONNX or TFLite")
    if path.suffix.lower() in _SPREADSHEET_SUFFIXES:
        raise ValueError(
            f"{path}: {path.suffix} files are not read: list the shapes in a CSV file with the "
            "columns m, n and k"
        )
    return read_tuner_shapes(path) if is_tuner_file(path) else read_shapes(path)


def _written_shape(text: str) -> Problem:
    sizes = [int(size) for size in re.split("[x×]", text)]
    if len(sizes) not in (3, 4):
        raise ValueError(f"the shape {text} has {len(sizes)} sizes: write MxNxK or MxNxKxB")
    return Problem(*sizes)


def _built_in(name: str) -> list[Problem]:
    return [
        replace(problem, rhs_constant=not (problem.name or "").endswith(_ATTENTION_PRODUCTS))
        for problem in read_shapes(resource("data", "workloads", f"{name}.csv"))
    ]
