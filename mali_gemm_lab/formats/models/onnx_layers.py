"""The layers of an ONNX model."""

from math import prod
from pathlib import Path

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import ModelProto, NodeProto, TensorProto

from mali_gemm_lab.core.problem import Q4
from mali_gemm_lab.core.q4_layout import BLOCK
from mali_gemm_lab.formats.models import found_layers
from mali_gemm_lab.formats.models import onnx_fused as fused
from mali_gemm_lab.formats.models.dims import RunSizes
from mali_gemm_lab.formats.models.found_layers import FoundLayers, LayerTraits, Window
from mali_gemm_lab.formats.models.onnx_epilogue import Epilogues
from mali_gemm_lab.formats.models.onnx_tensors import (
    OnnxTensor,
    OnnxTensors,
    attributes,
    node_name,
    subgraphs,
)
from mali_gemm_lab.formats.models.tensor_shapes import LeftOut, ProductSizes, TensorShape, matmul

_RIGHT_OPERAND = fused.MATMULS | fused.CONVOLUTIONS
_NOT_READ = {
    "ConvTranspose": found_layers.TRANSPOSED,
    "DeformConv": "deformable convolution is not read",
    "Einsum": "Einsum is not read",
    **dict.fromkeys(("LSTM", "GRU", "RNN"), found_layers.RECURRENT),
    **dict.fromkeys(("LinearClassifier", "LinearRegressor"), "classical models are not read"),
    **dict.fromkeys(
        ("Attention", "MultiHeadAttention", "GroupQueryAttention"),
        "the products inside this fused attention are not read",
    ),
}
_ELEMENTS: dict[int, str] = {TensorProto.FLOAT: "float32", TensorProto.DOUBLE: "float64"}
_EIGHT_BITS = (TensorProto.UINT8, TensorProto.INT8)
_WEIGHT_BITS: dict[int, int] = {
    TensorProto.UINT8: 8,
    TensorProto.INT8: 8,
    TensorProto.UINT4: 4,
    TensorProto.INT4: 4,
}
_WEIGHT_SCALE = {
    "QLinearConv": 4, "QLinearMatMul": 4, "QGemm": 4,
    "DynamicQuantizeMatMul": 2, "MatMulIntegerToFloat": 3,
}  # fmt: skip
_ATTENTION_PAST = {"Attention": 4, "QAttention": 8}  # the input with earlier keys and values
_DAMAGED = "it is not an ONNX model, or is cut short: download or export it again"


def read(path: Path, sizes: RunSizes, found: FoundLayers) -> None:
    model = _load(path)
    tensors = OnnxTensors(model, path.parent, sizes)
    try:
        nodes = list(tensors.walk(model.graph))
        epilogues = Epilogues(nodes, (item.name for item in model.graph.output), tensors)
        for node in nodes:
            with found.reading(node_name(node), node.op_type):
                _read_node(node, tensors, epilogues, found)
            _list_subgraphs(node, tensors, found)
    except (LookupError, TypeError, ZeroDivisionError) as error:
        raise ValueError(f"a node is malformed ({error!r}): export the model again") from None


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


def _read_node(
    node: NodeProto, tensors: OnnxTensors, epilogues: Epilogues, found: FoundLayers
) -> None:
    operator = node.op_type
    if not tensors.is_known(node):
        raise LeftOut(found_layers.UNKNOWN)
    if node.domain and operator in fused.ATTENTIONS:
        _read_attention(node, tensors, found)
    elif operator in _NOT_READ:
        raise LeftOut(_NOT_READ[operator], _multiply_adds(node, tensors))
    elif operator in _RIGHT_OPERAND:
        _read_layer(node, tensors, epilogues, found)


def _multiply_adds(node: NodeProto, tensors: OnnxTensors) -> int | None:
    """The work of a layer that is not read, where its shapes tell."""
    shapes = [shape for name in node.input[:3] if (shape := tensors[name].shape)]
    if len(shapes) < len(list(filter(None, node.input[:3]))) or len(shapes) < 2:
        return None
    if node.op_type == "ConvTranspose":
        return prod(shapes[0]) * prod(shapes[1][1:])
    if _NOT_READ[node.op_type] == found_layers.RECURRENT:
        return prod(shapes[0][:2]) * sum(map(prod, shapes[1:]))
    if node.op_type == "Einsum" and b"." not in (equation := attributes(node)["equation"]):
        letters = equation.replace(b" ", b"").partition(b"->")[0].replace(b",", b"")
        return prod(dict(zip(letters, sum(shapes, ()), strict=False)).values())
    return None


def _read_layer(
    node: NodeProto, tensors: OnnxTensors, epilogues: Epilogues, found: FoundLayers
) -> None:
    def shape(index: int) -> TensorShape:
        return tensors[node.input[index]].known_shape()

    operator, attrs = node.op_type, attributes(node)
    lhs, rhs = tensors[node.input[0]], tensors[node.input[_RIGHT_OPERAND[operator]]]
    element = _element(node, lhs, rhs)

    def traits(filters: int) -> LayerTraits:
        return LayerTraits(node_name(node), element, rhs.constant, *epilogues.of(node, filters))

    if operator in fused.MATMULS:
        sizes = matmul(*fused.matmul_operands(operator, attrs, shape))
        adj_lhs, adj_rhs = bool(attrs.get("transA")), bool(attrs.get("transB"))
        if "Gemm" in operator or (rhs.constant and sizes.batch == 1):
            found.add_fully_connected(traits(sizes.n), sizes, adj_rhs or rhs.constant)
        else:
            found.add_matmul(traits(sizes.n), sizes, adj_lhs, adj_rhs)
    else:
        image, filters = fused.convolution_operands(operator, attrs, shape)
        if not 3 <= len(image) == len(filters) or image[1] != filters[1] * attrs.get("group", 1):
            raise LeftOut(f"the shapes {image} and {filters} do not fit")
        window = _window(image[2:], filters[2:], attrs)
        found.add_conv(traits(filters[0]), image[0], window, image[1], filters[1], filters[0])
        if filters[1] == 1 < image[1]:
            return  # a depthwise layer is not timed
    _note_quantisation(node, tensors, rhs, element, found)


def _window(image: TensorShape, kernel: TensorShape, attrs: fused.Attributes) -> Window:
    rank, auto_pad = len(image), attrs.get("auto_pad", b"")
    strides, dilations = (attrs.get(key) or [1] * rank for key in ("strides", "dilations"))
    pads = attrs.get("pads") or [0] * 2 * rank
    window = Window(
        image, kernel, strides, dilations, list(zip(pads[:rank], pads[rank:], strict=True))
    )
    return window.padded_same(auto_pad == b"SAME_LOWER") if b"SAME" in auto_pad else window


def _note_quantisation(
    node: NodeProto, tensors: OnnxTensors, weights: OnnxTensor, element: str, found: FoundLayers
) -> None:
    bits, scales = _WEIGHT_BITS.get(weights.dequantized_from), weights.scales
    if node.op_type in ("MatMulNBits", "MatMulBnb4"):
        bits = attributes(node).get("bits", 4)
    if node.op_type in _WEIGHT_SCALE:
        scales = prod(tensors[node.input[_WEIGHT_SCALE[node.op_type]]].shape or ())
    if element == Q4:
        if (size := attributes(node).get("block_size", BLOCK)) != BLOCK:
            found.simplify(found_layers.Q4_BLOCKS.format(size=size))
        if tensors[node.input[0]].element != TensorProto.FLOAT:
            found.simplify(found_layers.Q4_ACTIVATIONS)
    elif bits and "float" in element:
        found.simplify(found_layers.NARROW_WEIGHTS.format(bits=bits))
    elif scales > 1:
        found.simplify(found_layers.PER_CHANNEL)


def _element(node: NodeProto, lhs: OnnxTensor, rhs: OnnxTensor) -> str:
    """The type in which the product runs. Where only the weights are 8-bit, they are widened."""
    if node.op_type == "MatMulNBits" and attributes(node).get("bits", 4) == 4 and rhs.constant:
        return Q4
    element = lhs.element
    if node.op_type == "DynamicQuantizeMatMul":
        element = TensorProto.UINT8
    elif lhs.dequantized_from in _EIGHT_BITS and rhs.dequantized_from in _EIGHT_BITS:
        element = lhs.dequantized_from
    return _ELEMENTS.get(element) or TensorProto.DataType.Name(element).lower()


def _read_attention(node: NodeProto, tensors: OnnxTensors, found: FoundLayers) -> None:
    inputs = [tensors[name] for name in node.input]
    attrs, name = attributes(node), node_name(node)
    source, weights = inputs[:2]
    traits = LayerTraits(
        f"{name}_qkv", _element(node, source, weights), weights.constant, any(node.input[2:3])
    )
    found.add_fully_connected(traits, matmul(source.known_shape(), weights.known_shape()))
    if any(node.input[_ATTENTION_PAST[node.op_type] :][:1]):
        raise LeftOut("attention over earlier keys and values is not read")
    heads = attrs["num_heads"]
    query, _, value = fused.attention_widths(attrs, lambda index: inputs[index].known_shape())
    sequences, tokens, _ = source.known_shape()
    result = tensors[node.output[0]]
    element = _element(node, result, result)
    for part, n, k in (("scores", tokens, query // heads), ("context", value // heads, tokens)):
        sizes = ProductSizes(tokens, n, k, sequences * heads)
        found.add_matmul(
            LayerTraits(f"{name}_{part}", element, False), sizes, adj_rhs=part == "scores"
        )


def _list_subgraphs(node: NodeProto, tensors: OnnxTensors, found: FoundLayers) -> None:
    for graph in subgraphs(node):
        for inner in graph.node:
            if inner.op_type in _RIGHT_OPERAND | _NOT_READ | _ATTENTION_PAST:
                found.leave_out(node_name(inner), inner.op_type, found_layers.SUBGRAPH)
            elif not tensors.is_known(inner):
                found.leave_out(node_name(inner), inner.op_type, found_layers.UNKNOWN)
            _list_subgraphs(inner, tensors, found)
