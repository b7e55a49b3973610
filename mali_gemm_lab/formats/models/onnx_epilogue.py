"""The bias and the activation that a runtime fuses into a layer of an ONNX graph."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from onnx import NodeProto, numpy_helper

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.formats.models.onnx_tensors import OnnxTensors, attributes

_BIAS_INPUT = {
    **dict.fromkeys(("Conv", "FusedConv", "NhwcConv", "NhwcFusedConv"), 2),
    **dict.fromkeys(("Gemm", "FusedGemm", "GemmFastGelu", "Attention", "QAttention"), 2),
    "DynamicQuantizeMatMul": 4, "MatMulNBits": 5, "MatMulIntegerToFloat": 6, "QGemm": 6,
    "QLinearConv": 8,
}  # fmt: skip
_PASSED_THROUGH = ("QuantizeLinear", "DequantizeLinear", "Identity")
_WITHOUT_CONSTANTS = {
    "Relu": Activation("relu"),
    "Sigmoid": Activation("logistic"),
    "Tanh": Activation("tanh", 1, 1),
    "HardSwish": Activation("hard_swish"),
    "Softplus": Activation("srelu"),
    "Gelu": Activation("gelu"),
}
_WITH_ALPHA = {"LeakyRelu": ("lrelu", 0.01), "Elu": ("elu", 1.0)}
_UNBOUNDED = 3e38


class Epilogues:
    def __init__(self, nodes: Iterable[NodeProto], outputs: Iterable[str], tensors: OnnxTensors):
        self._tensors = tensors
        self._readers: dict[str, list[NodeProto | None]] = defaultdict(list)
        for name in outputs:
            self._readers[name].append(None)
        for node in nodes:
            for name in node.input:
                self._readers[name].append(node)

    def of(self, node: NodeProto, filters: int) -> tuple[bool, Activation | None]:
        """Whether the layer has a bias, and its activation. A batch norm folds into the bias."""
        bias = node.op_type in _BIAS_INPUT and any(node.input[_BIAS_INPUT[node.op_type] :][:1])
        attrs = attributes(node)
        if fused := attrs.get("activation"):
            alpha = [attrs["activation_alpha"]] if "activation_alpha" in attrs else []
            return bias, _activation(fused.decode(), attrs.get("activation_params", alpha))
        while len(readers := self._readers[node.output[0]]) == 1 and (after := readers[0]):
            if after.op_type == "BatchNormalization" or self._adds_bias(after, filters):
                bias = True
            elif after.op_type not in _PASSED_THROUGH:
                return bias, _activation(after.op_type, self._constants(after))
            node = after
        return bias, None

    def _adds_bias(self, node: NodeProto, filters: int) -> bool:
        addends = [self._tensors[name] for name in node.input] if node.op_type == "Add" else []
        return any(
            one.constant and one.shape is not None and math.prod(one.shape) in (1, filters)
            for one in addends
        )

    def _constants(self, node: NodeProto) -> list[float]:
        """NaN stands for a bound that changes from call to call."""
        attrs = attributes(node)
        if node.op_type != "Clip":
            return [attrs["alpha"]] if "alpha" in attrs else []
        bounds = [attrs.get("min", -math.inf), attrs.get("max", math.inf)]
        for index, name in enumerate(node.input[1:3]):
            if name:
                value = self._tensors[name].value
                bounds[index] = float(numpy_helper.to_array(value).item()) if value else math.nan
        return bounds


def _activation(operator: str, constants: Sequence[float]) -> Activation | None:
    if operator in _WITH_ALPHA:
        name, usual = _WITH_ALPHA[operator]
        return Activation(name, round([*constants, usual][0], 7))
    if operator != "Clip" or len(constants) != 2:
        return _WITHOUT_CONSTANTS.get(operator)
    low, high = constants
    if low == 0 and high >= _UNBOUNDED:
        return Activation("relu")
    if not -_UNBOUNDED < low <= high < _UNBOUNDED:
        return None
    return Activation("lu_brelu", high, low) if low else Activation("brelu", high)
