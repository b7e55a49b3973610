"""A TFLite flatbuffer as plain objects, so that a damaged file fails here and nowhere else."""

import struct
from dataclasses import dataclass
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import tflite

from mali_gemm_lab.formats.models.tensor_shapes import MAX_EVALUATED_ELEMENTS, LeftOut, TensorShape

_DAMAGED = "it is not a TFLite model, or is cut short: download or convert it again"
_OPTION_FIELDS = (
    "Padding", "StrideD", "StrideH", "StrideW", "DilationDFactor", "DilationHFactor",
    "DilationWFactor", "FilterHeight", "FilterWidth", "AdjX", "AdjY", "KeepNumDims", "KeepDims",
    "Axis", "BatchDims", "BeginMask", "EndMask", "ShrinkAxisMask", "EllipsisMask", "NewAxisMask",
    "Offset", "NewShapeAsNumpy", "SqueezeDimsAsNumpy", "FusedActivationFunction", "Alpha",
)  # fmt: skip


def _names(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


_OPERATORS = _names(tflite.BuiltinOperator)
_OPTIONS = _names(tflite.BuiltinOptions)
_ELEMENTS = _names(tflite.TensorType)


@dataclass
class TfliteTensor:
    name: str
    element: str
    signature: TensorShape  # -1 where an axis is dynamic
    constant: bool
    value: np.ndarray | None  # of small integer tensors, which may hold sizes
    shape: TensorShape | None  # None until a dynamic shape is worked out
    stored_shape: TensorShape  # at which TFLite runs the model unless it is told otherwise
    scales: int  # how many its quantisation has
    why_unknown: str = "the model does not give its shape"

    def known_shape(self) -> TensorShape:
        if self.shape is None:
            raise LeftOut(self.why_unknown)
        return self.shape


@dataclass
class Operator:
    kind: str  # a built-in operator's name, or "CUSTOM" and the custom name
    inputs: list[TfliteTensor]
    outputs: list[TfliteTensor]
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return (self.outputs[0].name if self.outputs else "") or self.kind


@dataclass
class Graph:
    inputs: list[TfliteTensor]
    operators: list[Operator]
    outputs: list[TfliteTensor]


def load(path: Path) -> list[Graph]:
    """Every subgraph, the main one first."""
    data = path.read_bytes()
    if data[4:8] != b"TFL3":
        raise ValueError(_DAMAGED)
    try:
        model = tflite.Model.GetRootAs(data)
        buffers = [_contents(buffer, data) for buffer in _items(model, "Buffers")]
        kinds = [_kind(code) for code in _items(model, "OperatorCodes")]
        graphs = [_graph(graph, buffers, kinds) for graph in _items(model, "Subgraphs")]
    except (struct.error, LookupError, TypeError, ValueError):
        raise ValueError(_DAMAGED) from None
    if not graphs:
        raise ValueError(_DAMAGED)
    return graphs


def _items(table: Any, vector: str) -> list[Any]:
    item = getattr(table, vector)
    return [item(index) for index in range(getattr(table, f"{vector}Length")())]


def _contents(buffer: Any, data: bytes) -> np.ndarray:
    if buffer.Offset() > 1:  # large models keep their weights behind the flatbuffer
        return np.frombuffer(data, np.uint8, buffer.Size(), buffer.Offset())
    return buffer.DataAsNumpy() if buffer.DataLength() else np.empty(0, np.uint8)


def _kind(code: Any) -> str:
    number = code.BuiltinCode()
    if number == tflite.BuiltinOperator.CUSTOM:
        return f"CUSTOM {_text(code.CustomCode())}"
    return _OPERATORS.get(number, f"CUSTOM built-in {number}")


def _text(stored: bytes | None) -> str:
    return (stored or b"").decode(errors="replace")


def _graph(graph: Any, buffers: list[np.ndarray], kinds: list[str]) -> Graph:
    tensors = [_tensor(tensor, buffers) for tensor in _items(graph, "Tensors")]

    def listed(table: Any, vector: str) -> list[TfliteTensor]:
        return [tensors[index] for index in _items(table, vector) if index >= 0]

    operators = [
        Operator(kinds[op.OpcodeIndex()], listed(op, "Inputs"), listed(op, "Outputs"), _options(op))
        for op in _items(graph, "Operators")
    ]
    return Graph(listed(graph, "Inputs"), operators, listed(graph, "Outputs"))


def _tensor(tensor: Any, buffers: list[np.ndarray]) -> TfliteTensor:
    shape = tuple(_items(tensor, "Shape"))
    signature = tuple(_items(tensor, "ShapeSignature")) or shape
    element = _ELEMENTS.get(tensor.Type(), f"type {tensor.Type()}").lower()
    contents = buffers[tensor.Buffer()] if tensor.Buffer() else np.empty(0, np.uint8)
    value = None
    if element in ("int32", "int64") and prod(shape) <= MAX_EVALUATED_ELEMENTS:
        whole = contents.size == prod(shape) * np.dtype(element).itemsize
        value = contents.view(element).reshape(shape) if whole else None
    constant = contents.size > 0 and not tensor.IsVariable()
    known = None if -1 in signature else shape
    scales = quantisation.ScaleLength() if (quantisation := tensor.Quantization()) else 0
    name = _text(tensor.Name())
    return TfliteTensor(name, element, signature, constant, value, known, shape, scales)


def _options(operator: Any) -> dict[str, Any]:
    table, kind = operator.BuiltinOptions(), _OPTIONS.get(operator.BuiltinOptionsType(), "NONE")
    if table is None or kind == "NONE":
        return {}
    options = getattr(tflite, kind)()
    options.Init(table.Bytes, table.Pos)
    return {name: getattr(options, name)() for name in _OPTION_FIELDS if hasattr(options, name)}
