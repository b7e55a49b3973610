"""Lists of layers and problems, from a built-in name, a file or a written shape."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mali_gemm_lab.core.conv_form import WINOGRAD
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.layers import Layer, Product, changed
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Problem, as_dtype
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.formats.cltuner.reader import is_tuner_file, read_tuner_shapes
from mali_gemm_lab.formats.coverage import Coverage, Outcome
from mali_gemm_lab.formats.models import is_model_file, read_model
from mali_gemm_lab.formats.models.dims import Dims, RunSizes, Sample
from mali_gemm_lab.formats.networks import network_files, read_network
from mali_gemm_lab.formats.shapes.reader import read_shapes
from mali_gemm_lab.heuristics.acl.lowering.lower import Lowered, lower
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE

_SPREADSHEET_SUFFIXES = (".xlsx", ".xls", ".ods")
_UNREAD_MODELS = (".pt", ".pth", ".pb", ".h5", ".keras", ".safetensors", ".gguf", ".ort")
_SHAPE = re.compile(r"-?\d+(?:\s*[xX×]\s*-?\d+)+")


@dataclass(frozen=True)
class Workload:
    layers: Sequence[Layer]
    model: str = ""  # its name, if these are all the layers of a model and not just some shapes

    def lowered(self, target: str, release: str, **keywords: Any) -> list[Lowered]:
        """The keywords are those of `lower`. Equal layers are lowered once."""
        known = {one: lower(one, target, release, **keywords) for one in set(self.layers)}
        return [_named_like(layer, known[layer]) for layer in self.layers]

    def coverage(self, lowered: Sequence[Lowered] | None = None) -> Coverage:
        outcomes = map(Outcome.plain, self.layers) if lowered is None else map(Outcome.of, lowered)
        return Coverage(self.model, list(outcomes))

    def problems(self, target: str | None, release: str, fast_math: bool = False) -> list[Problem]:
        """With one warning, if some layers give none."""
        lowered = None if target is None else self.lowered(target, release, fast_math=fast_math)
        coverage = self.coverage(lowered)
        if not self.model:
            return [outcome.problem for outcome in coverage.outcomes if outcome.problem]
        if not (problems := coverage.problems()):
            why = coverage.left_out() or "it has no MatMul, fully connected or convolution layer"
            raise ValueError(f"{self.model} gives no matrix products: {why}")
        # Without a target, a built-in network is just its list of shapes.
        if not coverage.complete and (target is not None or self.model not in network_files()):
            warnings.warn(f"{self.model}: {coverage}", stacklevel=3)
        return problems


def _named_like(layer: Layer, lowered: Lowered) -> Lowered:
    problem = lowered.problem and replace(lowered.problem, name=layer.name)
    return replace(lowered, layer=layer, problem=problem)


def workload(
    source: PathLike,
    dtype: str | None = None,
    dims: Dims | None = None,
    *,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    fast_math: bool = False,
    sample: Sample | None = None,
    profile: PathLike | None = None,
) -> list[Problem]:
    """The problems of a built-in network, a file or one shape, in order and with repeats.

    With a target, they are the products that ACL runs on that GPU, with their biases and
    activations. Without one, every layer is a bare GEMM, and a convolution is in im2col form.
    If some of a model's layers give no product, a warning says what share the others cover.

    Args:
        source: A name from `workload_names`; a shape written `MxNxK` or `MxNxKxB`; a CSV file of
            shapes; an ONNX or TFLite model; or a tuner file that ACL saved. A built-in name wins
            over a file of that name, so write `./resnet50` for the file.
        dtype: Replaces the element type of every problem.
        dims: The sizes of a model's dynamic dimensions, such as `{"sequence_length": 128}`.
        target: A target ("g76") or a Mali's device name ("Mali-G610 r0p0").
        release: The release of ACL.
        fast_math: ACL's switch of that name, which allows Winograd's method in more cases.
        sample: For an ONNX model whose sizes depend on its data: an array for each input, by name,
            or an `.npz` file of them. The lab runs the model once in ONNX Runtime to see the sizes.
        profile: In place of `sample`, the JSON profile of such a run.

    Raises:
        ValueError: The source cannot be read. A bad cell is named by its line and column.
    """
    found = read_workload(source, dtype, RunSizes(dims, sample, profile))
    return found.problems(target, release, fast_math)


def read_workload(source: PathLike, dtype: str | None, sizes: RunSizes) -> Workload:
    dtype = None if dtype is None else as_dtype(dtype)
    path = as_path(source)
    if not isinstance(sizes.dims, Mapping | None):
        raise ValueError(f"dims={sizes.dims!r} does not name its sizes: write dims={{'seq': 128}}")
    if sizes.from_a_run and path.suffix.lower() != ".onnx":
        raise ValueError(f"{source} is not an ONNX model: leave out the sample or the profile")
    if is_model_file(path):
        return Workload(read_model(path, dtype, sizes), path.name)
    found = _with_fixed_sizes(source, path, dtype)
    if sizes.dims:
        names = ", ".join(map(str, sizes.dims))
        raise ValueError(f"{source} has no dynamic dimensions: leave out {names}")
    if dtype:
        found = replace(found, layers=[changed(layer, dtype=dtype) for layer in found.layers])
    if any(map(_is_8_bit_winograd, found.layers)):
        warnings.warn(
            f"{source} has Winograd products, which ACL never runs in 8 bits: give the model",
            stacklevel=3,
        )
    return found


def _is_8_bit_winograd(layer: Layer) -> bool:
    form = isinstance(layer, Product) and layer.problem.quantized and layer.problem.conv_form
    return bool(form and form.kind == WINOGRAD)


def workload_names() -> list[str]:
    """The names of the built-in workloads, each of which `workload` accepts."""
    lists = resource("data", "workloads").glob("*.csv")
    return sorted([*network_files(), *(path.stem for path in lists)])


def _with_fixed_sizes(source: PathLike, path: Path, dtype: str | None) -> Workload:
    if isinstance(source, str):
        text = source.strip().lower()
        if _SHAPE.fullmatch(text):
            return _of_products([_written_shape(text)])
        if text in network_files():
            return Workload(read_network(text), text)
        if text in workload_names():
            return _of_products(read_shapes(resource("data", "workloads", f"{text}.csv")))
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
    if is_tuner_file(path):
        return Workload([Product(p, replace(p, conv_form=None)) for p in read_tuner_shapes(path)])
    return _of_products(read_shapes(path, dtype))


def _of_products(problems: Sequence[Problem]) -> Workload:
    return Workload([Product(problem, problem) for problem in problems])


def _written_shape(text: str) -> Problem:
    sizes = [int(size) for size in re.split("[x×]", text)]
    if len(sizes) not in (3, 4):
        raise ValueError(f"the shape {text} has {len(sizes)} sizes: write MxNxK or MxNxKxB")
    return Problem(*sizes)
