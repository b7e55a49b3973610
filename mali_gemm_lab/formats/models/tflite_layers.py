"""The layers of a TFLite model, as Arm NN hands them to ACL."""

from collections import defaultdict
from collections.abc import Sequence
from math import prod
from pathlib import Path

import tflite

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.formats.models import found_layers
from mali_gemm_lab.formats.models.dims import RunSizes
from mali_gemm_lab.formats.models.found_layers import FoundLayers, LayerTraits, Window
from mali_gemm_lab.formats.models.tensor_shapes import LeftOut, ProductSizes, matmul, transposed
from mali_gemm_lab.formats.models.tflite_file import Operator, load
from mali_gemm_lab.formats.models.tflite_shapes import set_dynamic_shapes

_PRODUCTS = ("FULLY_CONNECTED", "BATCH_MATMUL", "CONV_2D", "DEPTHWISE_CONV_2D", "CONV_3D")
_NOT_READ = {
    "CUSTOM": found_layers.UNKNOWN,
    **dict.fromkeys(("TRANSPOSE_CONV", "CONV_3D_TRANSPOSE"), found_layers.TRANSPOSED),
    **dict.fromkeys(("STABLEHLO_DOT_GENERAL", "STABLEHLO_CONVOLUTION"), "StableHLO is not read"),
    **dict.fromkeys(
        ("LSTM", "RNN", "SVDF", "UNIDIRECTIONAL_SEQUENCE_LSTM", "UNIDIRECTIONAL_SEQUENCE_RNN",
         "BIDIRECTIONAL_SEQUENCE_LSTM", "BIDIRECTIONAL_SEQUENCE_RNN"),
        found_layers.RECURRENT,
    ),
}  # fmt: skip
# By the name of an operator, which is also that of a fused activation.
_ACTIVATIONS = {
    "RELU": Activation("relu"),
    "RELU6": Activation("brelu", 6),
    "RELU_N1_TO_1": Activation("lu_brelu", 1, -1),
    "TANH": Activation("tanh", 1, 1),
    "LOGISTIC": Activation("logistic"),
    "HARD_SWISH": Activation("hard_swish"),
    "ELU": Activation("elu", 1),
    "GELU": Activation("gelu"),
}
_FUSED = {
    code: name for name, code in vars(tflite.ActivationFunctionType).items() if name.isupper()
}
_WEIGHT_BITS = {"int4": 4, "int8": 8, "uint8": 8}


def read(path: Path, sizes: RunSizes, found: FoundLayers) -> None:
    main, *subgraphs = load(path)
    set_dynamic_shapes(main, sizes.dims or {})
    readers: dict[int, list[Operator | None]] = defaultdict(list)
    for tensor in main.outputs:
        readers[id(tensor)].append(None)
    for op in main.operators:
        for tensor in op.inputs:
            readers[id(tensor)].append(op)
    for op in main.operators:
        if op.inputs and all(tensor.constant for tensor in op.inputs) and _is_repeatable(op):
            for tensor in op.outputs:
                tensor.constant = True
        with found.reading(op.name, op.kind):
            if op.kind in _PRODUCTS:
                if len(op.inputs) < 2 or not op.outputs:
                    raise ValueError("it lacks an operand: convert the model again")
                _read_layer(op, readers[id(op.outputs[0])], found)
            elif reason := _NOT_READ.get(op.kind.split()[0]):
                raise LeftOut(reason, _multiply_adds(op, reason))
    for op in (op for graph in subgraphs for op in graph.operators):
        if op.kind in _PRODUCTS or op.kind.split()[0] in _NOT_READ:
            found.leave_out(op.name, op.kind, found_layers.SUBGRAPH)


def _is_repeatable(op: Operator) -> bool:
    return not op.kind.startswith(("RANDOM", "MULTINOMIAL", "CUSTOM"))


def _multiply_adds(op: Operator, reason: str) -> int | None:
    """Each position of the input meets every weight once."""
    shapes = [tensor.shape or () for tensor in op.inputs]
    if reason == found_layers.TRANSPOSED and len(shapes) > 2 and shapes[1] and shapes[2]:
        return prod(shapes[2][:-1]) * prod(shapes[1])
    if reason == found_layers.RECURRENT and shapes and shapes[0]:
        matrices = [t.shape for t in op.inputs if t.constant and t.shape and len(t.shape) == 2]
        return prod(shapes[0][:-1]) * sum(map(prod, matrices)) or None
    return None


def _activation(op: Operator, readers: Sequence[Operator | None]) -> Activation | None:
    """Arm NN also fuses an activation that is the only reader of the layer's result."""
    if fused := _ACTIVATIONS.get(_FUSED.get(op.options.get("FusedActivationFunction", 0), "")):
        return fused
    if len(readers) != 1 or (after := readers[0]) is None:
        return None
    if after.kind == "LEAKY_RELU":
        return Activation("lrelu", round(after.options.get("Alpha", 0), 7))
    return _ACTIVATIONS.get(after.kind)


def _read_layer(op: Operator, readers: Sequence[Operator | None], found: FoundLayers) -> None:
    source, weights = op.inputs[:2]
    lhs, rhs, options = source.known_shape(), weights.known_shape(), op.options
    has_bias = len(op.inputs) > 2
    traits = LayerTraits(
        op.name, source.element, weights.constant, has_bias, _activation(op, readers)
    )
    if op.kind == "BATCH_MATMUL":
        adj_lhs, adj_rhs = bool(options.get("AdjX")), bool(options.get("AdjY"))
        sizes = matmul(transposed(lhs, adj_lhs), transposed(rhs, adj_rhs))
        found.add_matmul(traits, sizes, adj_lhs, adj_rhs)
    elif op.kind == "FULLY_CONNECTED" and len(rhs) == 2 and rhs[1] and prod(lhs) % rhs[1] == 0:
        found.add_fully_connected(traits, ProductSizes(prod(lhs) // rhs[1], rhs[0], rhs[1]))
    elif op.kind == "CONV_2D" and len(lhs) == len(rhs) == 4:
        found.add_conv(traits, lhs[0], _window(op, "HW", rhs[1:3]), lhs[-1], rhs[3], rhs[0])
    elif op.kind == "DEPTHWISE_CONV_2D" and len(lhs) == len(rhs) == 4:
        window = _window(op, "HW", rhs[1:3])
        if lhs[-1] == 1:  # with one channel, a `Conv` could not tell that it is depthwise
            raise LeftOut(found_layers.DEPTHWISE, lhs[0] * window.positions * prod(rhs))
        found.add_conv(traits, lhs[0], window, lhs[-1], 1, rhs[3])
        return
    elif op.kind == "CONV_3D" and len(lhs) == len(rhs) == 5:
        found.add_conv(traits, lhs[0], _window(op, "DHW", rhs[:3]), lhs[-1], rhs[3], rhs[4])
    else:
        raise LeftOut(f"the shapes {lhs} and {rhs} do not fit")
    if source.element.startswith("float") and weights.element in _WEIGHT_BITS:
        found.simplify(found_layers.NARROW_WEIGHTS.format(bits=_WEIGHT_BITS[weights.element]))
    elif weights.scales > 1:
        found.simplify(found_layers.PER_CHANNEL)


def _window(op: Operator, axes: str, kernel: tuple[int, ...]) -> Window:
    window = Window(
        op.inputs[0].known_shape()[1:-1],
        kernel,
        [op.options.get(f"Stride{axis}") or 1 for axis in axes],
        [op.options.get(f"Dilation{axis}Factor") or 1 for axis in axes],
        [(0, 0)] * len(axes),
    )
    return window if op.options.get("Padding") == tflite.Padding.VALID else window.padded_same()
