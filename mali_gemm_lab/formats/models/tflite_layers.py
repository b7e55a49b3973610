"""The matrix products of a TFLite model."""

from math import prod
from pathlib import Path

from mali_gemm_lab.formats.models import products
from mali_gemm_lab.formats.models.dims import Dims
from mali_gemm_lab.formats.models.products import LeftOut, ModelProducts, ProductSizes
from mali_gemm_lab.formats.models.tflite_file import Operator, load
from mali_gemm_lab.formats.models.tflite_shapes import set_dynamic_shapes

_PRODUCTS = ("FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D", "CONV_3D")
_NOT_READ = {
    "DEPTHWISE_CONV_2D": products.DEPTHWISE,
    "CUSTOM": products.UNKNOWN,
    **dict.fromkeys(("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE"), products.TRANSPOSED),
    **dict.fromkeys(("STABLEHLO_DOT_GENERAL", "STABLEHLO_CONVOLUTION"), "StableHLO is not read"),
    **dict.fromkeys(
        ("LSTM", "RNN", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN",
         "BIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_RNN"),
        products.RECURRENT,
    ),
}  # fmt: skip


def read(path: Path, dims: Dims) -> ModelProducts:
    main, *subgraphs = load(path)
    set_dynamic_shapes(main, dims)
    found = ModelProducts()
    for op in main.operators:
        if op.inputs and all(tensor.constant for tensor in op.inputs) and _is_repeatable(op):
            for tensor in op.outputs:
                tensor.constant = True
        if op.kind in _PRODUCTS:
            with found.reading(op.name, op.kind):
                sizes = _sizes(op)
                found.add(op.name, sizes, op.inputs[0].element, op.inputs[1].constant)
        elif reason := _NOT_READ.get(op.kind.split()[0]):
            found.leave_out(op.name, op.kind, reason)
    for op in (op for graph in subgraphs for op in graph.operators):
        if op.kind in _PRODUCTS or op.kind.split()[0] in _NOT_READ:
            found.leave_out(op.name, op.kind, products.SUBGRAPH)
    return found


def _is_repeatable(op: Operator) -> bool:
    return not op.kind.startswith(("RANDOM", "MULTINOMIAL", "CUSTOM"))


def _sizes(op: Operator) -> ProductSizes:
    if len(op.inputs) < 2 or not op.outputs:
        raise ValueError(f"the layer {op.name} lacks an operand: convert the model again")
    lhs, rhs = (tensor.known_shape() for tensor in op.inputs[:2])
    if op.kind == "BATCH_MATMUL":
        adj_lhs, adj_rhs = op.options.get("AdjX"), op.options.get("AdjY")
        return products.matmul(products.transposed(lhs, adj_lhs), products.transposed(rhs, adj_rhs))
    if op.kind == "FULLY_CONNECTED" and len(rhs) == 2 and rhs[1] and prod(lhs) % rhs[1] == 0:
        return ProductSizes(prod(lhs) // rhs[1], rhs[0], rhs[1])
    if op.kind == "CONV_2D" and len(lhs) == len(rhs) == 4:
        return products.im2col(op.outputs[0].known_shape()[:-1], rhs[1:3], lhs[-1], rhs[3], rhs[0])
    if op.kind == "CONV_3D" and len(lhs) == len(rhs) == 5:
        return products.im2col(op.outputs[0].known_shape()[:-1], rhs[:3], lhs[-1], rhs[3], rhs[4])
    raise LeftOut(f"the shapes {lhs} and {rhs} do not fit")
