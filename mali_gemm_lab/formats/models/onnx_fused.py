"""The output shapes of ONNX Runtime's fused and quantized operators, which onnx does not know."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from onnx import NodeProto, TensorProto

from mali_gemm_lab.formats.models.tensor_shapes import (
    LeftOut,
    TensorShape,
    broadcast,
    matmul,
    transposed,
)

Attributes = Mapping[str, Any]
ShapeOf = Callable[[int], TensorShape]  # the shape of a node's input, by its index

# Which input is the right operand, for standard operators too. The left one is the first.
MATMULS = {
    "MatMul": 1, "MatMulInteger": 1, "QLinearMatMul": 3, "Gemm": 1, "FusedGemm": 1, "QGemm": 3,
    "FusedMatMul": 1, "TransposeMatMul": 1, "FusedMatMulActivation": 1, "GemmFastGelu": 1,
    "DynamicQuantizeMatMul": 1, "MatMulIntegerToFloat": 1, "MatMulInteger16": 1,
    "MatMulNBits": 1, "MatMulBnb4": 1,
}  # fmt: skip
CONVOLUTIONS = {
    "Conv": 1, "ConvInteger": 1, "QLinearConv": 3, "FusedConv": 1, "NhwcConv": 1,
    "NhwcFusedConv": 1,
}  # fmt: skip
ATTENTIONS = ("Attention", "QAttention")

_SUMS_AND_NORMS = ("SkipLayerNormalization", "SkipSimplifiedLayerNormalization")
_KEEPS_SHAPE = (
    "Gelu", "FastGelu", "BiasGelu", "QuickGelu", "BiasSoftmax", "BiasAdd", "GroupNorm",
    "RotaryEmbedding", "QLinearSigmoid", "QLinearLeakyRelu", "QLinearSoftmax", "QuantizeLinear",
    "DequantizeLinear", *_SUMS_AND_NORMS,
)  # fmt: skip
_OTHERS = (
    "QLinearAdd", "QLinearMul", "QLinearConcat", "QLinearGlobalAveragePool", "QLinearAveragePool",
    "NhwcMaxPool", "EmbedLayerNormalization", "QEmbedLayerNormalization", "MultiHeadAttention",
    "GroupQueryAttention",
)  # fmt: skip
_KNOWN = {*MATMULS, *CONVOLUTIONS, *ATTENTIONS, *_KEEPS_SHAPE, *_OTHERS}
# Which input has the output's element type, where the first does not.
_TYPED_LIKE = {
    "MatMulIntegerToFloat": 2, "QAttention": 2, "QuantizeLinear": 2, "DequantizeLinear": 1,
    "QLinearConcat": 1, "EmbedLayerNormalization": 2, "QEmbedLayerNormalization": 8, "QGemm": 8,
}  # fmt: skip


def is_known(node: NodeProto) -> bool:
    if node.op_type.endswith("LayerNormalization") and not node.domain:
        # ONNX Runtime writes these into operator sets of any age.
        return True
    return node.domain == "com.microsoft" and node.op_type in _KNOWN


def output_element(node: NodeProto, inputs: Sequence[int]) -> int:
    index = _TYPED_LIKE.get(node.op_type, 0)
    if index < len(inputs) and inputs[index]:
        return inputs[index]
    return TensorProto.UINT8 if node.op_type == "QuantizeLinear" else TensorProto.FLOAT


def output_shapes(node: NodeProto, attrs: Attributes, shape: ShapeOf) -> dict[str, TensorShape]:
    first = _first_output(node, attrs, shape)
    shapes = {node.output[0]: first}
    if node.op_type in _SUMS_AND_NORMS and len(node.output) > 3:
        shapes[node.output[3]] = first
    if node.op_type.endswith("EmbedLayerNormalization"):
        shapes.update(zip(node.output[1:], (first[:1], first), strict=False))
    return shapes


def matmul_operands(
    operator: str, attrs: Attributes, shape: ShapeOf
) -> tuple[TensorShape, TensorShape]:
    """The operands' shapes, as (..., m, k) and (..., k, n)."""
    if operator in ("MatMulNBits", "MatMulBnb4"):
        return shape(0), (attrs["K"], attrs["N"])

    def untransposed(stored: TensorShape, side: str) -> TensorShape:
        if attrs.get(f"transBatch{side}"):
            stored = (*stored[1:-1], stored[0], stored[-1])
        return transposed(stored, attrs.get(f"trans{side}"))

    return untransposed(shape(0), "A"), untransposed(shape(MATMULS[operator]), "B")


def convolution_operands(
    operator: str, attrs: Attributes, shape: ShapeOf
) -> tuple[TensorShape, TensorShape]:
    """The shapes of the input and the filters, with channels first."""
    image, filters = shape(0), shape(CONVOLUTIONS[operator])
    if _channels_last(operator, attrs):
        image = _channels_first(image)
    # NhwcFusedConv moves only the image's channels.
    return image, _channels_first(filters) if operator == "NhwcConv" else filters


def attention_widths(attrs: Attributes, shape: ShapeOf) -> Sequence[int]:
    """The widths of the queries, keys and values, summed over all heads."""
    return attrs.get("qkv_hidden_sizes") or [shape(1)[1] // 3] * 3


def window_positions(sizes: TensorShape, window: Sequence[int], attrs: Attributes) -> TensorShape:
    rank = len(sizes)
    strides, dilations = (attrs.get(key) or [1] * rank for key in ("strides", "dilations"))
    pads = attrs.get("pads") or [0] * 2 * rank
    positions = []
    for axis, (size, stride) in enumerate(zip(sizes, strides, strict=True)):
        room = size + pads[axis] + pads[axis + rank] - (window[axis] - 1) * dilations[axis] - 1
        if attrs.get("auto_pad", b"").startswith(b"SAME"):
            room = size - 1
        elif attrs.get("ceil_mode"):
            room += stride - 1
        positions.append(max(room // stride + 1, 0))
    return tuple(positions)


def _channels_last(operator: str, attrs: Attributes) -> bool:
    return operator.startswith("Nhwc") or bool(attrs.get("channels_last"))


def _channels_first(shape: TensorShape) -> TensorShape:
    return (shape[0], shape[-1], *shape[1:-1])


def _first_output(node: NodeProto, attrs: Attributes, shape: ShapeOf) -> TensorShape:
    operator = node.op_type
    if operator in MATMULS:
        lhs, rhs = matmul_operands(operator, attrs, shape)
        columns = (matmul(lhs, rhs).n,) if len(rhs) > 1 else ()
        return (*broadcast(lhs[:-2], rhs[:-2]), *lhs[-2:-1], *columns)
    if operator in CONVOLUTIONS or operator.endswith("Pool"):
        return _image_output(operator, attrs, shape)
    if operator in ATTENTIONS:
        return (*shape(0)[:-1], attention_widths(attrs, shape)[2])
    if operator in ("QLinearAdd", "QLinearMul"):
        return broadcast(shape(0), shape(3))
    if operator == "QLinearConcat":
        joined, axis = list(shape(2)), attrs["axis"]
        joined[axis] = sum(shape(index)[axis] for index in range(2, len(node.input), 3))
        return tuple(joined)
    if operator.endswith("EmbedLayerNormalization"):
        return (*shape(0), shape(2)[1])
    if operator == "GroupQueryAttention" and not node.input[1]:  # packed with keys and values
        heads = attrs["num_heads"]
        return (*shape(0)[:2], shape(0)[2] // (heads + 2 * attrs["kv_num_heads"]) * heads)
    if operator == "MultiHeadAttention":
        if len(shape(0)) != 3 or not any(node.input[2:3]):
            raise LeftOut
        value = shape(2)
        return (*shape(0)[:2], value[2] if len(value) == 3 else value[1] * value[3])
    return shape(0)


def _image_output(operator: str, attrs: Attributes, shape: ShapeOf) -> TensorShape:
    last = _channels_last(operator, attrs)
    images, channels, *sizes = _channels_first(shape(0)) if last else shape(0)
    window = attrs.get("kernel_shape", sizes)
    if operator in CONVOLUTIONS:
        channels, _, *window = convolution_operands(operator, attrs, shape)[1]
    positions = window_positions(tuple(sizes), window, attrs)
    return (images, *positions, channels) if last else (images, channels, *positions)
