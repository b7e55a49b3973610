"""The shapes that an ONNX model's tensors had in a real run, from ONNX Runtime's profile of it."""

import json
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, TypeProto, helper

from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.formats.models.dims import RunSizes, Sample
from mali_gemm_lab.formats.text_files import read_text

MAX_PROFILE_MIB = 512
_NODE_SUFFIX = "_kernel_time"
_ONLY_ERRORS = 4


class NodeRun(NamedTuple):
    inputs: list[TypeProto]
    outputs: list[TypeProto]


NO_RUN = NodeRun([], [])


def node_runs(model: ModelProto, folder: Path, sizes: RunSizes) -> dict[str, NodeRun]:
    """By the node's name. It is empty if there is neither a sample nor a profile."""
    if sizes.sample is not None and sizes.profile is not None:
        raise ValueError("give a sample or a profile, not both")
    if sizes.sample is None:
        return {} if sizes.profile is None else _read_profile(sizes.profile, model)
    with tempfile.TemporaryDirectory() as scratch:
        return _read_profile(_profile(model, folder, _feeds(sizes.sample, model), scratch), model)


def _read_profile(path: PathLike, model: ModelProto) -> dict[str, NodeRun]:
    """Of several runs in one profile, the last counts."""
    text = read_text(path, MAX_PROFILE_MIB)
    try:
        runs = {
            event["name"].removesuffix(_NODE_SUFFIX): NodeRun(
                *(_types(event["args"][f"{side}_type_shape"]) for side in ("input", "output"))
            )
            for event in json.loads(text)
            if event["name"].endswith(_NODE_SUFFIX)
        }
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError(
            f"{path} is not a profile of ONNX Runtime with shapes: give the JSON file that a "
            "session writes with enable_profiling=True"
        ) from None
    if not any(node.name in runs for node in model.graph.node):
        raise ValueError(
            f"{path} names none of this model's nodes: profile this model with "
            "graph_optimization_level=ORT_DISABLE_ALL, or give a sample input"
        )
    return runs


def _types(entries: list[dict[str, list[int]]]) -> list[TypeProto]:
    elements = {name.lower(): code for name, code in TensorProto.DataType.items()}
    return [
        helper.make_tensor_type_proto(elements.get(element, 0), shape)
        for entry in entries
        for element, shape in entry.items()
    ]


def _feeds(sample: Sample, model: ModelProto) -> dict[str, np.ndarray]:
    if isinstance(sample, Mapping):
        arrays = dict(sample)
    else:
        try:
            with np.load(as_path(sample)) as file:
                arrays = dict(file)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile) as error:
            cause = getattr(error, "strerror", None) or "it is not an .npz file of arrays"
            raise ValueError(
                f"cannot read the sample {sample} ({cause}): save it with "
                "numpy.savez('sample.npz', INPUT=array, ...)"
            ) from None
    weights = {tensor.name for tensor in model.graph.initializer}
    inputs = {one.name: one.type.tensor_type.elem_type for one in model.graph.input}
    inputs = {name: element for name, element in inputs.items() if name not in weights}
    if missing := [name for name in inputs if name not in arrays]:
        raise ValueError(
            f"the sample lacks {', '.join(missing)}: give an array for each of {', '.join(inputs)}"
        )
    return {
        name: np.asarray(arrays[name], helper.tensor_dtype_to_np_dtype(element))
        for name, element in inputs.items()
    }


def _profile(model: ModelProto, folder: Path, feeds: dict[str, Any], scratch: str) -> str:
    try:
        import onnxruntime
    except ImportError as error:
        raise ValueError(
            f"running a sample needs ONNX Runtime ({error}): run pip install onnxruntime"
        ) from None
    for node in model.graph.node:
        node.name = node.name or next(iter(node.output), node.op_type)
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, f"{scratch}/run"
    options.log_severity_level = _ONLY_ERRORS
    # Optimising would rename and merge the nodes.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(folder)
    )
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        session.run(None, feeds)
    except Exception as error:  # its errors share no narrower base
        raise ValueError(f"ONNX Runtime cannot run the sample ({error}): correct it") from None
    return session.end_profiling()
