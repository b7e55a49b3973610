"""A small BERT-like encoder, with the nodes and names that PyTorch's ONNX exporter writes.

Its batch and length are dynamic, so each Reshape gets its shape from a chain of other nodes.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LAYERS, HEADS, WIDTH, INNER = 2, 4, 48, 80
_VOCABULARY, _POSITIONS = 30, 64


class _Graph:
    def __init__(self):
        self.nodes, self.weights, self.scope = [], [], ""
        self._rng = np.random.default_rng(0)

    def __call__(self, op, *inputs, module="", **attributes):
        """Add a node and return its output. An input that is no name becomes a Constant."""
        inputs = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        name = f"{self.scope}{module}/{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [f"{name}_output_0"], name, **attributes))
        return f"{name}_output_0"

    def _constant(self, value):
        array = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        return self("Constant", value=numpy_helper.from_array(array))

    def weight(self, *shape):
        values = self._rng.standard_normal(shape, np.float32)
        self.weights.append(numpy_helper.from_array(values, f"weight_{len(self.weights)}"))
        return self.weights[-1].name


def _size(graph, x, axis):
    return graph("Unsqueeze", graph("Gather", graph("Shape", x), axis, axis=0), [0])


def _reshaped(graph, x, *last_sizes):
    sizes = (_size(graph, x, 0), _size(graph, x, 1), *([size] for size in last_sizes))
    return graph("Reshape", x, graph("Concat", *sizes, axis=0))


def _linear(graph, x, module, k=WIDTH, n=WIDTH):
    return graph("Add", graph.weight(n), graph("MatMul", x, graph.weight(k, n), module=module))


def _normalised(graph, x):
    centred = graph("Sub", x, graph("ReduceMean", x, axes=[-1]))
    variance = graph("ReduceMean", graph("Pow", centred, 2.0), axes=[-1])
    unit = graph("Div", centred, graph("Sqrt", graph("Add", variance, 1e-12)))
    return graph("Add", graph("Mul", unit, graph.weight(WIDTH)), graph.weight(WIDTH))


def _attention(graph, x, mask):
    def heads(name, order):
        projected = _linear(graph, x, f"/attention/self/{name}")
        return graph("Transpose", _reshaped(graph, projected, HEADS, WIDTH // HEADS), perm=order)

    query, key = heads("query", [0, 2, 1, 3]), heads("key", [0, 2, 3, 1])
    value = heads("value", [0, 2, 1, 3])
    scores = graph("Div", graph("MatMul", query, key), (WIDTH // HEADS) ** 0.5)
    context = graph("MatMul", graph("Softmax", graph("Add", scores, mask), axis=-1), value)
    joined = _reshaped(graph, graph("Transpose", context, perm=[0, 2, 1, 3]), WIDTH)
    return _linear(graph, joined, "/attention/output/dense")


def _feed_forward(graph, x):
    wide = _linear(graph, x, "/intermediate/dense", n=INNER)
    gate = graph("Add", graph("Erf", graph("Div", wide, 2**0.5)), 1.0)
    return _linear(graph, graph("Mul", graph("Mul", wide, gate), 0.5), "/output/dense", k=INNER)


def write_encoder(path):
    graph = _Graph()
    positions = graph("Slice", [list(range(_POSITIONS))], [0], _size(graph, "input_ids", 1), [1])
    words = graph("Gather", graph.weight(_VOCABULARY, WIDTH), "input_ids")
    places = graph("Gather", graph.weight(_POSITIONS, WIDTH), positions)
    x = _normalised(graph, graph("Add", words, places))
    seen = graph("Cast", graph("Unsqueeze", "attention_mask", [1, 2]), to=TensorProto.FLOAT)
    mask = graph("Mul", graph("Sub", 1.0, seen), -1e4)
    for layer in range(LAYERS):
        graph.scope = f"/encoder/layer.{layer}"
        x = _normalised(graph, graph("Add", _attention(graph, x, mask), x))
        x = _normalised(graph, graph("Add", _feed_forward(graph, x), x))

    tokens = ["batch_size", "sequence_length"]
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, tokens)
        for name in ("input_ids", "attention_mask")
    ]
    output = helper.make_tensor_value_info(x, TensorProto.FLOAT, [*tokens, WIDTH])
    model = helper.make_model(
        helper.make_graph(graph.nodes, "encoder", inputs, [output], graph.weights),
        opset_imports=[helper.make_opsetid("", 14)],
        ir_version=7,
    )
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, path)
