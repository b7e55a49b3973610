"""What is known of each tensor of an ONNX graph, worked out node by node.

Exporters compute a Reshape's target from Shape nodes, where onnx's whole-graph inference gives up.
Here small tensors are evaluated on the way, so that each node's inference sees their values.
"""

from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import (
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    TypeProto,
    external_data_helper,
    helper,
    numpy_helper,
)
from onnx.reference import ReferenceEvaluator

from mali_gemm_lab.formats.models import onnx_fused
from mali_gemm_lab.formats.models.dims import RunSizes, resolve_dims
from mali_gemm_lab.formats.models.onnx_runs import NO_RUN, node_runs
from mali_gemm_lab.formats.models.tensor_shapes import MAX_EVALUATED_ELEMENTS, LeftOut, TensorShape
from mali_gemm_lab.formats.remedies import GIVE_A_RUN

_KEEPS_QUANTIZATION = ("Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Identity")
_RANDOM = ("Random", "Bernoulli", "Multinomial")


@dataclass(frozen=True)
class OnnxTensor:
    type: TypeProto | None = None
    value: TensorProto | None = None
    constant: bool = False
    dequantized_from: int = 0  # the element type before a DequantizeLinear, if there was one
    scales: int = 1  # how many that DequantizeLinear had
    why_unknown: str = "the model does not give its shape"

    @property
    def element(self) -> int:
        return self.type.tensor_type.elem_type if self.type else 0

    @property
    def shape(self) -> TensorShape | None:
        if not (self.type and self.type.tensor_type.HasField("shape")):
            return None
        axes = self.type.tensor_type.shape.dim
        sizes = tuple(axis.dim_value if axis.HasField("dim_value") else -1 for axis in axes)
        return sizes if min(sizes, default=0) >= 0 else None

    def known_shape(self) -> TensorShape:
        if (shape := self.shape) is None:
            raise LeftOut(self.why_unknown)
        return shape


def attributes(node: NodeProto) -> dict[str, Any]:
    return {item.name: helper.get_attribute_value(item) for item in node.attribute}


def subgraphs(node: NodeProto) -> list[GraphProto]:
    return [item.g for item in node.attribute if item.HasField("g")]


def node_name(node: NodeProto) -> str:
    return node.name or next(iter(node.output), node.op_type)


class OnnxTensors:
    def __init__(self, model: ModelProto, folder: Path, sizes: RunSizes) -> None:
        self._folder, self._runs = folder, node_runs(model, folder, sizes)
        self._opsets = {_domain(opset.domain): opset.version for opset in model.opset_import}
        self._known: dict[str, OnnxTensor] = {}
        self._declared: dict[str, TypeProto] = {}
        weights = {tensor.name for tensor in model.graph.initializer}
        inputs = [item for item in model.graph.input if item.name not in weights]
        dynamic = []
        for item in inputs:
            for number, axis in enumerate(item.type.tensor_type.shape.dim):
                if axis.dim_value < 1:
                    anonymous = axis.dim_param in ("", "?", "None")
                    axis.dim_param = f"{item.name}_{number}" if anonymous else axis.dim_param
                    dynamic.append(axis.dim_param)
        self._sizes = resolve_dims(dynamic, sizes.dims or {}, self._sizes_in_run(model.graph))
        for item in inputs:
            why_unknown = f"the model gives no shape for its input {item.name}"
            self._known[item.name] = OnnxTensor(
                _with_sizes(item.type, self._sizes), why_unknown=why_unknown
            )

    def _sizes_in_run(self, graph: GraphProto) -> dict[str, int]:
        """Each input's dynamic dimensions, as a node that read it saw them."""
        axes = {item.name: item.type.tensor_type.shape.dim for item in graph.input}
        sizes: dict[str, int] = {}
        for node in graph.node:
            names, seen = list(filter(None, node.input)), self._runs.get(node.name, NO_RUN).inputs
            # A profile leaves out the weights that a kernel has packed, which shifts later inputs.
            for name, described in zip(names if len(names) == len(seen) else names[:1], seen):  # noqa: B905
                pairs = zip(axes.get(name, ()), OnnxTensor(described).shape or (), strict=False)
                sizes |= {axis.dim_param: size for axis, size in pairs if axis.dim_param}
        return sizes

    def __getitem__(self, name: str) -> OnnxTensor:
        return self._known.get(name) or OnnxTensor()

    def walk(self, graph: GraphProto) -> Iterator[NodeProto]:
        """Yield each node once its outputs are known. A decided If yields its branch's nodes."""
        for weights in graph.initializer:
            self._known[weights.name] = self._stored(weights)
        for sparse in graph.sparse_initializer:
            dense = helper.make_tensor_type_proto(sparse.values.data_type, sparse.dims)
            self._known[sparse.values.name] = OnnxTensor(dense, constant=True)
        for item in (*graph.value_info, *graph.output):
            self._declared[item.name] = _with_sizes(item.type, self._sizes)
        for node in graph.node:
            node.domain = _domain(node.domain)
            if node.op_type == "If" and (condition := self[node.input[0]].value):
                taken = numpy_helper.to_array(condition).all()
                branch = attributes(node)["then_branch" if taken else "else_branch"]
                yield from self.walk(branch)
                for name, result in zip(node.output, branch.output, strict=False):
                    self._known[name] = self[result.name]
            else:
                self._visit(node)
                yield node

    def is_known(self, node: NodeProto) -> bool:
        return onnx.defs.has(node.op_type, node.domain) or onnx_fused.is_known(node)

    def _visit(self, node: NodeProto) -> None:
        if node.op_type == "Constant" and "value" in (attrs := attributes(node)):
            self._known[node.output[0]] = self._stored(attrs["value"])
            return
        inputs = [self[name] for name in node.input if name]
        where = f"{node_name(node)} ({node.op_type})"
        why_unknown = next(
            (tensor.why_unknown for tensor in inputs if tensor.shape is None),
            f"sizes are not known after {where}" + f": {GIVE_A_RUN}" * (not self._runs),
        )
        declared: MutableMapping[str, TypeProto] = self._declared
        try:
            types = self._infer(node)
        except LeftOut:
            types = {}
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError) as error:
            types = {}
            if all(tensor.shape is not None for tensor in inputs):
                declared = {}
                why_unknown = f"{where} fails at these sizes ({str(error).strip()})"
        repeatable = not (subgraphs(node) or node.op_type.startswith(_RANDOM))
        constant = repeatable and all(tensor.constant for tensor in inputs)
        if node.op_type == "CastLike":
            constant = inputs[0].constant
        names = list(filter(None, node.output))
        seen = self._runs.get(node.name, NO_RUN).outputs
        if len(seen) == len(names):
            declared = ChainMap(dict(zip(names, seen, strict=True)), declared)
        for name in names:
            tensor = OnnxTensor(
                types.get(name), None, constant, *self._quantised(node), why_unknown
            )
            if tensor.shape is None and OnnxTensor(declared.get(name)).shape is not None:
                tensor = replace(tensor, type=declared[name])
            self._known[name] = tensor
        if repeatable and not node.domain:
            self._evaluate(node)

    def _quantised(self, node: NodeProto) -> tuple[int, int]:
        """`dequantized_from` and `scales` for the node's outputs."""
        if node.op_type == "DequantizeLinear":
            return self[node.input[0]].element, prod(self[node.input[1]].shape or ())
        source = self[node.input[0]] if node.op_type in _KEEPS_QUANTIZATION else OnnxTensor()
        return source.dequantized_from, source.scales

    def _stored(self, tensor: TensorProto) -> OnnxTensor:
        """A small tensor may hold a shape, so it is read even from a file of weights."""
        described = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if not _is_small(tuple(tensor.dims)):
            return OnnxTensor(described, constant=True)
        if tensor.data_location == TensorProto.EXTERNAL:
            try:
                external_data_helper.load_external_data_for_tensor(tensor, str(self._folder))
            except (OSError, ValueError, onnx.checker.ValidationError):
                return OnnxTensor(described, constant=True)  # the weights need not be present
            tensor.data_location = TensorProto.DEFAULT
        return OnnxTensor(described, tensor, constant=True)

    def _infer(self, node: NodeProto) -> dict[str, TypeProto]:
        if onnx_fused.is_known(node):
            shapes = onnx_fused.output_shapes(
                node, attributes(node), lambda index: self[node.input[index]].known_shape()
            )
            element = onnx_fused.output_element(node, [self[name].element for name in node.input])
            return {name: helper.make_tensor_type_proto(element, s) for name, s in shapes.items()}
        try:
            version = self._opsets.get(node.domain, 1)
            schema = onnx.defs.get_schema(node.op_type, version, node.domain)
        except onnx.defs.SchemaError:
            return {}
        # A subgraph may read any tensor of the graphs around it.
        names = list(self._known if subgraphs(node) else filter(None, node.input))
        types = {name: known for name in names if (known := self[name].type)}
        if any(name and name not in types for name in node.input):
            return {}
        values = {name: value for name in node.input if (value := self[name].value)}
        opsets = [helper.make_opsetid(*opset) for opset in self._opsets.items()]
        if not schema.has_type_and_shape_inference_function:
            # An operator that is defined as a function, which only whole-graph inference expands.
            inputs = [helper.make_value_info(name, known) for name, known in types.items()]
            alone = helper.make_model(helper.make_graph([node], "node", inputs, []))
            alone.opset_import[0].version = version
            inferred = onnx.shape_inference.infer_shapes(alone).graph.value_info
            return {item.name: item.type for item in inferred}
        return onnx.shape_inference.infer_node_outputs(
            schema, node, types | {"": TypeProto()}, values, opset_imports=opsets
        )

    def _evaluate(self, node: NodeProto) -> None:
        if not all(_is_small(self[name].shape) for name in node.output):
            return
        inputs = {name: self[name] for name in node.input if name}
        results: Any = []
        if node.op_type in ("Shape", "Size"):
            if (shape := self[node.input[0]].shape) is not None:
                attrs = attributes(node)
                part = shape[attrs.get("start") : attrs.get("end")]
                results = [np.array(part if node.op_type == "Shape" else prod(shape), np.int64)]
        elif all(tensor.value for tensor in inputs.values()):
            # If evaluation fails the value stays unknown, and the layers that need it are left out.
            with suppress(Exception), np.errstate(all="ignore"):
                feeds = {n: numpy_helper.to_array(t.value) for n, t in inputs.items() if t.value}
                sources = list(map(helper.make_empty_tensor_value_info, inputs))
                sinks = list(map(helper.make_empty_tensor_value_info, node.output))
                alone = helper.make_graph([node], "node", sources, sinks)
                results = ReferenceEvaluator(alone, opsets=self._opsets).run(None, feeds)
        for name, result in zip(node.output, results, strict=False):
            array = np.asarray(result, helper.tensor_dtype_to_np_dtype(self[name].element))
            self._known[name] = replace(self[name], value=numpy_helper.from_array(array, name))


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _is_small(shape: TensorShape | None) -> bool:
    return shape is not None and prod(shape) <= MAX_EVALUATED_ELEMENTS


def _with_sizes(described: TypeProto, sizes: Mapping[str, int]) -> TypeProto:
    for axis in described.tensor_type.shape.dim:
        if axis.dim_param in sizes:
            axis.dim_value = sizes[axis.dim_param]
    return described
