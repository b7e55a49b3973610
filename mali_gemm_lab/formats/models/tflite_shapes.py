"""Carry the sizes of dynamic inputs through a TFLite graph, which stores 1 in their place."""

from contextlib import suppress
from math import prod
from typing import Any

import numpy as np
import tflite

from mali_gemm_lab.formats.models.dims import Dims, resolve_dims
from mali_gemm_lab.formats.models.tensor_shapes import (
    MAX_EVALUATED_ELEMENTS,
    LeftOut,
    TensorShape,
    broadcast,
    transposed,
)
from mali_gemm_lab.formats.models.tflite_file import Graph, Operator

_KEEPS_SHAPE = (
    "ABS", "CAST", "CEIL", "COS", "CUMSUM", "DEQUANTIZE", "ELU", "EXP", "FAKE_QUANT", "FLOOR",
    "GELU", "HARD_SWISH", "L2_NORMALIZATION", "LEAKY_RELU", "LOCAL_RESPONSE_NORMALIZATION", "LOG",
    "LOGICAL_NOT", "LOGISTIC", "LOG_SOFTMAX", "NEG", "QUANTIZE", "RELU", "RELU6", "RELU_0_TO_1",
    "RELU_N1_TO_1", "REVERSE_V2", "ROUND", "RSQRT", "SIGN", "SIN", "SOFTMAX", "SQRT", "SQUARE",
    "TANH", "ZEROS_LIKE",
)  # fmt: skip
_BROADCASTS = (
    "ADD", "ADD_N", "DIV", "EQUAL", "FLOOR_DIV", "FLOOR_MOD", "GREATER", "GREATER_EQUAL", "LESS",
    "LESS_EQUAL", "LOGICAL_AND", "LOGICAL_OR", "MAXIMUM", "MINIMUM", "MUL", "NOT_EQUAL", "POW",
    "PRELU", "SELECT_V2", "SQUARED_DIFFERENCE", "SUB",
)  # fmt: skip
_REDUCTIONS = ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD", "ARG_MAX", "ARG_MIN")
# These treat each image or sequence alone, so a dynamic batch passes through.
_KEEPS_BATCH = (
    "DEPTH_TO_SPACE", "SPACE_TO_DEPTH", "UNIDIRECTIONAL_SEQUENCE_LSTM",
    "UNIDIRECTIONAL_SEQUENCE_RNN",
)  # fmt: skip
_ARITHMETIC = {"ADD": np.add, "SUB": np.subtract, "MUL": np.multiply, "FLOOR_DIV": np.floor_divide}


def set_dynamic_shapes(graph: Graph, dims: Dims) -> None:
    """TFLite has no names for axes, so the first is called `batch` and others `<input>_<axis>`."""
    axes = [
        [size if size >= 0 else f"{tensor.name}_{axis}" if axis else "batch"
         for axis, size in enumerate(tensor.signature)]
        for tensor in graph.inputs
    ]  # fmt: skip
    # A stored 1 is a real size for the batch. On another axis it is only a placeholder.
    stored = {
        axis: size
        for tensor, shape in zip(graph.inputs, axes, strict=True)
        for axis, size in zip(shape, tensor.stored_shape, strict=False)
        if isinstance(axis, str) and size >= (1 if axis == "batch" else 2)
    }
    dynamic = (axis for shape in axes for axis in shape if isinstance(axis, str))
    sizes = resolve_dims(dynamic, dims, stored)
    for tensor, shape in zip(graph.inputs, axes, strict=True):
        tensor.shape = tuple(sizes[axis] if isinstance(axis, str) else axis for axis in shape)
    for op in graph.operators:
        if any(tensor.shape is None for tensor in op.outputs):
            _set_shapes(op)
        with suppress(LeftOut, LookupError, ValueError), np.errstate(all="ignore"):
            if prod(op.outputs[0].known_shape()) <= MAX_EVALUATED_ELEMENTS:
                op.outputs[0].value = np.asarray(_value(op))


def _set_shapes(op: Operator) -> None:
    why_unknown = next(
        (tensor.why_unknown for tensor in op.inputs if tensor.shape is None),
        f"sizes are not known after {op.name} ({op.kind})",
    )
    for tensor in op.outputs:
        tensor.why_unknown = why_unknown
    with suppress(LeftOut, LookupError, ValueError, ZeroDivisionError):
        for tensor, shape in zip(op.outputs, _shapes(op), strict=True):
            pairs = zip(tensor.signature, shape, strict=True)
            if all(size >= 0 and stored in (-1, size) for stored, size in pairs):
                tensor.shape = tuple(map(int, shape))


def _input_value(op: Operator, index: int) -> Any:
    if (value := op.inputs[index].value) is None:
        raise LeftOut
    return value.tolist()


def _value(op: Operator) -> Any:
    """The result of the operators that converters use to compute a shape."""
    if op.kind == "SHAPE":
        return op.inputs[0].known_shape()
    values = [np.array(_input_value(op, index)) for index in range(len(op.inputs))]
    axis = op.options.get("Axis", 0)
    match op.kind:
        case "PACK":
            return np.stack(values, axis)
        case "CONCATENATION":
            return np.concatenate(values, axis)
        case "GATHER":
            return np.take(values[0], values[1], axis)
        case "STRIDED_SLICE":
            return values[0][_slices(op)]
        case "REDUCE_PROD":
            return values[0].prod(tuple(values[1].flat)).reshape(op.outputs[0].known_shape())
        case "CAST" | "RESHAPE" | "EXPAND_DIMS" | "SQUEEZE" if "int" in op.outputs[0].element:
            return values[0].reshape(op.outputs[0].known_shape())
    return _ARITHMETIC[op.kind](*values)


def _slices(op: Operator) -> tuple[Any, ...]:
    if op.options.get("Offset"):
        raise LeftOut
    index: list[Any] = []
    bounds = zip(_input_value(op, 1), _input_value(op, 2), _input_value(op, 3), strict=True)
    for axis, (begin, end, step) in enumerate(bounds):
        masks = {key for key, mask in op.options.items() if mask >> axis & 1}
        if masks & {"EllipsisMask", "NewAxisMask"}:
            index.append(... if "EllipsisMask" in masks else None)
        elif "ShrinkAxisMask" in masks:
            index.append(begin)
        else:
            start = None if "BeginMask" in masks else begin
            index.append(slice(start, None if "EndMask" in masks else end, step))
    return tuple(index)


def _shapes(op: Operator) -> list[TensorShape]:
    count = len(op.outputs)
    if op.kind == "SPLIT":
        whole, axis = op.inputs[1].known_shape(), _input_value(op, 0)
        return [_with_size(whole, axis, whole[axis] // count)] * count
    if op.kind == "SPLIT_V":
        whole, parts, axis = op.inputs[0].known_shape(), _input_value(op, 1), _input_value(op, 2)
        rest = whole[axis] - sum(parts) - 1
        return [_with_size(whole, axis, rest if part < 0 else part) for part in parts]
    return [_shape(op)] * count


def _with_size(shape: TensorShape, axis: int, size: int) -> TensorShape:
    sizes = list(shape)
    sizes[axis] = size
    return tuple(sizes)


def _shape(op: Operator) -> TensorShape:
    shapes = [tensor.known_shape() for tensor in op.inputs]
    first, signature, axis = shapes[0], op.outputs[0].signature, op.options.get("Axis", 0)
    view = np.broadcast_to(False, first)  # lets NumPy work out shapes, and takes no memory
    match op.kind:
        case kind if kind in _KEEPS_SHAPE:
            return first
        case kind if kind in _BROADCASTS:
            return broadcast(*shapes)
        case kind if kind in _KEEPS_BATCH:
            return (first[0], *signature[1:])
        case kind if kind in _REDUCTIONS:
            axes = {index % len(first) for index in np.ravel(_input_value(op, 1))}
            kept = tuple(1 if index in axes else size for index, size in enumerate(first))
            return kept if op.options.get("KeepDims") else tuple(np.delete(first, list(axes)))
        case "CONV_2D" | "DEPTHWISE_CONV_2D":
            return (first[0], *_positions(op, "HW", shapes[1][1:3]), signature[-1])
        case "CONV_3D":
            return (first[0], *_positions(op, "DHW", shapes[1][:3]), signature[-1])
        case "AVERAGE_POOL_2D" | "MAX_POOL_2D" | "L2_POOL_2D":
            window = op.options["FilterHeight"], op.options["FilterWidth"]
            return (first[0], *_positions(op, "HW", window), first[-1])
        case "FULLY_CONNECTED":
            units, depth = shapes[1]
            return (*(first[:-1] if len(signature) != 2 else [prod(first) // depth]), units)
        case "BATCH_MATMUL":
            lhs = transposed(first, op.options.get("AdjX"))
            rhs = transposed(shapes[1], op.options.get("AdjY"))
            return (*broadcast(lhs[:-2], rhs[:-2]), lhs[-2], rhs[-1])
        case "RESHAPE":
            target = _input_value(op, 1) if len(shapes) > 1 else op.options["NewShapeAsNumpy"]
            return view.reshape(target).shape
        case "TRANSPOSE":
            return view.transpose(_input_value(op, 1)).shape
        case "EXPAND_DIMS":
            return np.expand_dims(view, _input_value(op, 1)).shape
        case "SQUEEZE":
            named = op.options.get("SqueezeDimsAsNumpy", 0)
            return view.squeeze(tuple(named) if np.ndim(named) and len(named) else None).shape
        case "STRIDED_SLICE":
            return view[_slices(op)].shape
        case "SLICE":
            cuts = zip(first, _input_value(op, 1), _input_value(op, 2), strict=True)
            return tuple(whole - begin if size < 0 else size for whole, begin, size in cuts)
        case "CONCATENATION":
            return _with_size(first, axis, sum(shape[axis] for shape in shapes))
        case "PACK":
            return _with_size(np.expand_dims(view, axis).shape, axis, len(shapes))
        case "UNPACK":
            return tuple(np.delete(first, axis))
        case "GATHER":
            axis %= len(first)
            return (*first[:axis], *shapes[1][op.options.get("BatchDims", 0) :], *first[axis + 1 :])
        case "EMBEDDING_LOOKUP":
            return (*first, *shapes[1][1:])
        case "PAD" | "PADV2" | "MIRROR_PAD":
            return tuple(
                size + sum(pads) for size, pads in zip(first, _input_value(op, 1), strict=True)
            )
        case "TILE":
            return tuple(np.multiply(first, _input_value(op, 1)))
        case "RESIZE_BILINEAR" | "RESIZE_NEAREST_NEIGHBOR":
            return (first[0], *_input_value(op, 1), first[-1])
        case "FILL" | "TRANSPOSE_CONV" | "CONV_3D_TRANSPOSE":
            return tuple(_input_value(op, 0))
        case "BROADCAST_TO":
            return tuple(_input_value(op, 1))
        case "RANGE":
            return (len(range(*(_input_value(op, index) for index in range(3)))),)
    raise LeftOut


def _positions(op: Operator, axes: str, window: TensorShape) -> list[int]:
    positions = []
    for axis, size, width in zip(axes, op.inputs[0].known_shape()[1:-1], window, strict=True):
        if op.options["Padding"] == tflite.Padding.VALID:
            size -= (width - 1) * op.options.get(f"Dilation{axis}Factor", 1)
        positions.append(max((size - 1) // op.options[f"Stride{axis}"] + 1, 0))
    return positions
