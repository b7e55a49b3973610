"""The matrix products of ONNX and TFLite models. The packages that parse them load on first use."""

import warnings
from importlib import import_module
from pathlib import Path

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.formats.models.dims import Dims
from mali_gemm_lab.formats.models.products import ModelProducts

_SUFFIXES = (".onnx", ".tflite")


def is_model_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_model(path: Path, dims: Dims) -> list[Problem]:
    """The model's products in order, with one warning that lists the layers left out."""
    package = path.suffix.lower().lstrip(".")
    try:
        import_module(package)
    except ImportError as error:
        raise ValueError(
            f"reading {path} needs the {package} package ({error}): run pip install {package}"
        ) from None
    try:
        found: ModelProducts = import_module(f"{__name__}.{package}_layers").read(path, dims)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if not found.problems:
        why = found.left_out_text() or "it has no MatMul, fully connected or convolution layer"
        raise ValueError(f"{path} gives no matrix products: {why}")
    if found.left_out:
        warnings.warn(f"{path}: {found.left_out_text()}", stacklevel=3)
    return found.problems
