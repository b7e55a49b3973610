"""A layer as the program's request: its settings, random operands, and NumPy's answer."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.conv_form import POINTWISE, WINOGRAD
from mali_gemm_lab.core.layers import Conv, FullyConnected
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.measuring.checking.reference import activate

Runnable = Conv | FullyConnected | Problem
_STEPS_PER_SPREAD = 32  # of an 8-bit tensor, whose values then span four spreads each way
_ZERO_POINTS = {"a": 2, "b": -3, "dst": -5}  # from the middle of the type's range
_MOST_BYTES = 2**31 - 1


@dataclass
class Operands:
    """The weights are scaled so that results spread by about 1, and a misplaced term shows."""

    dtype: np.dtype
    depth: int  # the terms of one sum
    folder: Path
    request: dict[str, Any] = field(default_factory=dict)
    expected: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        self._random = np.random.default_rng(0)
        self.quantized = self.dtype.kind != "f"

    def _quantisation(self, name: str) -> tuple[float, int]:
        if name == "bias":
            return self._quantisation("a")[0] * self._quantisation("b")[0], 0
        spread = self.depth**-0.5 if name == "b" else 1
        return spread / _STEPS_PER_SPREAD, _ZERO_POINTS[name] + 128 * (self.dtype == np.uint8)

    def _describe(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> None:
        if math.prod(shape) * dtype.itemsize > _MOST_BYTES:
            raise ValueError("a tensor is larger than ACL's limit of 2 GiB: use a smaller layer")
        self.request |= {
            name: shape[::-1],
            f"{name}_type": dtype,
            f"{name}_file": self.folder / name,
        }
        if self.quantized:
            scale, offset = self._quantisation(name)
            self.request |= {f"{name}_scale": scale, f"{name}_offset": offset}

    def tensor(self, name: str, shape: tuple[int, ...]) -> np.ndarray:
        """Write a random operand, and return the real numbers that it stands for."""
        dtype = np.dtype(np.int32) if self.quantized and name == "bias" else self.dtype
        self._describe(name, shape, dtype)
        values = self._random.standard_normal(shape, np.float32)
        values *= self.depth**-0.5 if name == "b" else 1
        if self.quantized:
            scale, offset = self._quantisation(name)
            values = np.clip(
                np.rint(values / scale) + offset, np.iinfo(dtype).min, np.iinfo(dtype).max
            )
        (stored := values.astype(dtype)).tofile(self.folder / name)
        return self._real(name, stored)

    def _real(self, name: str, stored: np.ndarray) -> np.ndarray:
        scale, offset = self._quantisation(name) if self.quantized else (1, 0)
        return (stored.astype(np.float32) - offset) * np.float32(scale)

    def expect(self, sums: np.ndarray, bias: bool, activation: Activation | None) -> None:
        self._describe("dst", sums.shape, self.dtype)
        if bias:
            sums = sums + self.tensor("bias", sums.shape[-1:])
        if activation and activation.name != "identity":
            self.request |= {"activation": activation.name}
            self.request |= {"activation_a": activation.a, "activation_b": activation.b}
            sums = activate(sums, activation)
        if self.quantized:
            limits = np.iinfo(self.dtype)
            sums = np.clip(sums, *self._real("dst", np.array([limits.min, limits.max])))
        self.expected = sums

    def with_output_stage(self, activation: Activation | None) -> None:
        """ACL's bare 8-bit GEMM adds its operands' offsets, and takes its rescaling as integers."""
        (scale, offset), sum_scale = self._quantisation("dst"), self._quantisation("bias")[0]
        requant = Requant.from_scale(sum_scale / scale, offset)
        if activation:
            bounds = (offset + value / scale for value in (activation.a, activation.b))
            requant = requant.clamped_by(Activation(activation.name, *bounds), self.dtype)
        low, high = requant.bounds(self.dtype)
        self.request |= {"multiplier": requant.multiplier, "shift": requant.shift}
        self.request |= {"lowest": low, "highest": high}
        self.request |= {f"{name}_offset": -self.request[f"{name}_offset"] for name in "ab"}

    def fault(self, by_winograd: bool) -> str:
        """How the result that the program saved is wrong, or nothing."""
        stored = np.fromfile(self.folder / "dst", self.dtype).reshape(self.expected.shape)
        result = self._real("dst", stored)
        if self.request.get("activation") == "sqrt":
            result = np.nan_to_num(result)  # the reference gives 0 for a negative sum
        if self.quantized:
            allowed: Any = 2.5 / _STEPS_PER_SPREAD
        else:
            # Rounding errors add up like a random walk, and Winograd's transforms enlarge them.
            drift = float(np.finfo(self.dtype).eps) * (8 + 2 * math.sqrt(self.depth))
            allowed = max(drift * (8 if by_winograd else 1), 2e-3) * (1 + np.abs(self.expected))
        wrong = ~(np.abs(result - self.expected) <= allowed)
        return f"{wrong.sum():,} of {wrong.size:,} results differ from NumPy's" * bool(wrong.any())


def operands_for(layer: Runnable, fast_math: bool, folder: Path) -> Operands:
    dtype = NUMPY_TYPES[layer.dtype]
    if isinstance(layer, Conv):
        depth = math.prod(layer.kernel) * layer.channels // layer.groups
        _convolution(layer, operands := Operands(dtype, depth, folder))
        operands.request["fast_math"] = fast_math
    elif isinstance(layer, FullyConnected):
        _fully_connected(layer, operands := Operands(dtype, layer.inputs, folder))
    else:
        (_matmul if layer.op == "matmul" else _gemm)(
            layer, operands := Operands(dtype, layer.k, folder)
        )
    return operands


def _convolution(layer: Conv, operands: Operands) -> None:
    image = operands.tensor("a", (layer.images, layer.height, layer.width, layer.channels))
    depth, groups = layer.channels // layer.groups, layer.groups
    if layer.depthwise:
        weights = np.moveaxis(operands.tensor("b", (*layer.kernel, layer.filters)), 2, 0)[..., None]
    else:
        weights = operands.tensor("b", (layer.filters, *layer.kernel, depth))
    padded = np.pad(image, [(0, 0), layer.padding[:2], layer.padding[2:], (0, 0)])
    (height, width), (down, across) = layer.output, layer.stride
    sums = np.zeros((groups, layer.images * height * width, layer.filters // groups), np.float32)
    for y, x in np.ndindex(*layer.kernel):
        cells = padded[:, y * layer.dilation[0] :: down, x * layer.dilation[1] :: across]
        cells = cells[:, :height, :width].reshape(-1, groups, depth).swapaxes(0, 1)
        sums += cells @ weights[:, y, x].reshape(groups, -1, depth).swapaxes(1, 2)
    operands.request |= {
        "kind": "depthwise" if layer.depthwise else "conv", "groups": groups,
        "stride": layer.stride, "padding": layer.padding, "kernel_step": layer.dilation,
        "weights_change": not layer.weights_constant,
    }  # fmt: skip
    images = sums.swapaxes(0, 1).reshape(layer.images, height, width, layer.filters)
    operands.expect(images, layer.bias, layer.activation)


def _stored(operands: Operands, name: str, shape: tuple[int, ...], transposed: bool) -> np.ndarray:
    if not transposed:
        return operands.tensor(name, shape)
    return operands.tensor(name, (*shape[:-2], shape[-1], shape[-2])).swapaxes(-1, -2)


def _fully_connected(layer: FullyConnected, operands: Operands) -> None:
    a = operands.tensor("a", (layer.rows, layer.inputs))
    b = _stored(operands, "b", (layer.inputs, layer.outputs), layer.transpose_weights)
    operands.request |= {"kind": "fully_connected", "adj_rhs": layer.transpose_weights}
    operands.request |= {"weights_change": not layer.weights_constant}
    operands.expect(a @ b, layer.bias, layer.activation)


def _matmul(problem: Problem, operands: Operands) -> None:
    """ACL's MatMul function has no bias."""
    a = _stored(operands, "a", (problem.batch, problem.m, problem.k), problem.adj_lhs)
    b = _stored(operands, "b", (problem.batch, problem.k, problem.n), problem.adj_rhs)
    operands.request |= {"kind": "matmul", "adj_lhs": problem.adj_lhs, "adj_rhs": problem.adj_rhs}
    operands.expect(a @ b, False, problem.activation)


def _gemm(problem: Problem, operands: Operands) -> None:
    """With a `conv_form`, the tensors have the shapes that the convolution would give them."""
    form, (m, n, k, batch) = problem.conv_form, (problem.m, problem.n, problem.k, problem.batch)
    of_image = form is not None and form.kind != WINOGRAD
    rows: tuple[int, ...] = (batch, m) if form is None or of_image else (form.images, batch, m)
    lines = (batch, m // form.width, form.width) if form and form.width else rows
    reads_lines = form is not None and form.kind == POINTWISE
    a = operands.tensor("a", (*(lines if reads_lines else rows), k))
    b = operands.tensor("b", (k, n) if of_image else (batch, k, n))
    operands.request |= {
        "kind": "gemm", "packed_once": problem.rhs_constant, "reads_lines": reads_lines,
        "lines": lines[1] if form and form.width else 0, "broadcast_bias": of_image or problem.bias,
    }  # fmt: skip
    operands.expect((a @ b).reshape(*lines, n), problem.bias, problem.activation)
    if operands.quantized:
        operands.with_output_stage(problem.activation)
