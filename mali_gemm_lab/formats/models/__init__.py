"""The layers of ONNX and TFLite models. The packages that parse them load on first use."""

import warnings
from importlib import import_module
from pathlib import Path

from mali_gemm_lab.core.errors import MissingDimensions
from mali_gemm_lab.core.layers import Layer
from mali_gemm_lab.formats.models.dims import RunSizes
from mali_gemm_lab.formats.models.found_layers import FoundLayers

_SUFFIXES = (".onnx", ".tflite")


def is_model_file(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES


def read_model(path: Path, dtype: str | None, sizes: RunSizes) -> list[Layer]:
    """The layers that multiply, in order. `dtype` replaces the type of each."""
    package = path.suffix.lower().lstrip(".")
    try:
        import_module(package)
    except ImportError as error:
        raise ValueError(
            f"reading {path} needs the {package} package ({error}): run pip install {package}"
        ) from None
    found = FoundLayers(dtype)
    try:
        import_module(f"{__name__}.{package}_layers").read(path, sizes, found)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror or error}") from None
    except MissingDimensions as error:
        raise MissingDimensions(f"{path}: {error}", error.names) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if simplified := found.simplified():
        warnings.warn(f"{path.name}: {simplified}", stacklevel=4)
    return found.layers
