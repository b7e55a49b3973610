"""The matrix products of an ONNX model."""

from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import ModelProto, NodeProto, TensorProto

from mali_gemm_lab.formats.models import onnx_fused as fused
from mali_gemm_lab.formats.models import products
from mali_gemm_lab.formats.models.dims import Dims
from mali_gemm_lab.formats.models.onnx_tensors import (
    OnnxTensor,
    OnnxTensors,
    attributes,
    node_name,
    subgraphs,
)
from mali_gemm_lab.formats.models.products import LeftOut, ModelProducts, ProductSizes, TensorShape

_RIGHT_OPERAND = fused.MATMULS | fused.CONVOLUTIONS
_NOT_READ = {
    "ConvTranspose": products.TRANSPOSED,
    "DeformConv": "deformable convolution is not read",
    "Einsum": "Einsum is not read",
    **dict.fromkeys(("LSTM", "GRU", "RNN"), products.RECURRENT),
    **dict.fromkeys(("LinearClassifier", "LinearRegressor"), "classical models are not read"),
    **dict.fromkeys(
        ("Attention", "MultiHeadAttention", "GroupQueryAttention"),
        "the products inside this fused attention are not read",
    ),
}
_ELEMENTS: dict[int, str] = {TensorProto.FLOAT: "float32", TensorProto.DOUBLE: "float64"}
_EIGHT_BITS = (TensorProto.UINT8, TensorProto.INT8)
_ATTENTION_PAST = {"Attention": 4, "QAttention": 8}  # the input with earlier keys and values
_DAMAGED = "it is not an ONNX model, or is cut short: download or export it again"


def read(path: Path, dims: Dims) -> ModelProducts:
    model = _load(path)
    tensors = OnnxTensors(model, dims)
    found = ModelProducts()
    try:
        for node in tensors.walk(model.graph):
            with found.reading(node_name(node), node.op_type):
                _read_node(node, tensors, found)
            _list_subgraphs(node, tensors, found)
    except (LookupError, TypeError, ZeroDivisionError) as error:
        raise ValueError(f"a node is malformed ({error!r}): export the model again") from None
    return found


def _load(path: Path) -> ModelProto:
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except DecodeError:
        raise ValueError(_DAMAGED) from None
    # The operator sets are stored after the graph, so a file cut between fields lacks them.
    if not (model.HasField("graph") and model.opset_import):
        raise ValueError(_DAMAGED)
    try:
        return onnx.inliner.inline_local_functions(model) if model.functions else model
    except (RuntimeError, onnx.checker.ValidationError) as error:
        raise ValueError(f"its functions cannot be inlined ({error}): export it again") from None


def _read_node(node: NodeProto, tensors: OnnxTensors, found: ModelProducts) -> None:
    operator = node.op_type
    if not tensors.is_known(node):
        raise LeftOut(products.UNKNOWN)
    if node.domain and operator in fused.ATTENTIONS:
        _read_attention(node, tensors, found)
    elif operator in _NOT_READ:
        raise LeftOut(_NOT_READ[operator])
    elif operator in _RIGHT_OPERAND:
        lhs, rhs = tensors[node.input[0]], tensors[node.input[_RIGHT_OPERAND[operator]]]
        found.add(node_name(node), _sizes(node, tensors), _element(node, lhs, rhs), rhs.constant)


def _sizes(node: NodeProto, tensors: OnnxTensors) -> ProductSizes:
    def shape(index: int) -> TensorShape:
        return tensors[node.input[index]].known_shape()

    attrs = attributes(node)
    if node.op_type in fused.MATMULS:
        return products.matmul(*fused.matmul_operands(node.op_type, attrs, shape))
    image, filters = fused.convolution_operands(node.op_type, attrs, shape)
    if not 3 <= len(image) == len(filters) or image[1] != filters[1] * attrs.get("group", 1):
        raise LeftOut(f"the shapes {image} and {filters} do not fit")
    positions = (image[0], *fused.window_positions(image[2:], filters[2:], attrs))
    return products.im2col(positions, filters[2:], image[1], filters[1], filters[0])


def _element(node: NodeProto, lhs: OnnxTensor, rhs: OnnxTensor) -> str:
    """The type in which the product runs. Where only the weights are 8-bit, they are widened."""
    element = lhs.element
    if node.op_type == "DynamicQuantizeMatMul":
        element = TensorProto.UINT8
    elif lhs.dequantized_from in _EIGHT_BITS and rhs.dequantized_from in _EIGHT_BITS:
        element = lhs.dequantized_from
    return _ELEMENTS.get(element) or TensorProto.DataType.Name(element).lower()


def _read_attention(node: NodeProto, tensors: OnnxTensors, found: ModelProducts) -> None:
    inputs = [tensors[name] for name in node.input]
    attrs, name = attributes(node), node_name(node)
    source, weights = inputs[:2]
    projection = products.matmul(source.known_shape(), weights.known_shape())
    found.add(f"{name}_qkv", projection, _element(node, source, weights), weights.constant)
    if any(node.input[_ATTENTION_PAST[node.op_type] :][:1]):
        raise LeftOut("attention over earlier keys and values is not read")
    heads = attrs["num_heads"]
    query, _, value = fused.attention_widths(attrs, lambda index: inputs[index].known_shape())
    sequences, tokens, _ = source.known_shape()
    result = tensors[node.output[0]]
    element = _element(node, result, result)
    for part, n, k in (("scores", tokens, query // heads), ("context", value // heads, tokens)):
        found.add(f"{name}_{part}", ProductSizes(tokens, n, k, sequences * heads), element, False)


def _list_subgraphs(node: NodeProto, tensors: OnnxTensors, found: ModelProducts) -> None:
    for graph in subgraphs(node):
        for inner in graph.node:
            if inner.op_type in _RIGHT_OPERAND | _NOT_READ | _ATTENTION_PAST:
                found.leave_out(node_name(inner), inner.op_type, products.SUBGRAPH)
            elif not tensors.is_known(inner):
                found.leave_out(node_name(inner), inner.op_type, products.UNKNOWN)
            _list_subgraphs(inner, tensors, found)
