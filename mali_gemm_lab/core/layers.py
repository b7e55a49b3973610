"""The layers of a model. A layer is not a matrix product: ACL lowers it to at most one."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

from mali_gemm_lab.core.activation import Activation, as_activation
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.problem import MAX_DIMENSION, Problem, as_dtype, dtype_for
from mali_gemm_lab.core.values import as_flag, as_int_between

_LAYOUTS = ("nhwc", "nchw")
Sides = int | Iterable[int]


def _sides(name: str, value: Any, count: int, low: int) -> tuple[int, ...]:
    """One number for each side. Fewer are repeated: a pair is (height, width)."""
    given = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if len(given) not in (1, 2, count):
        forms = "one number or (height, width)" + " or (top, bottom, left, right)" * (count > 2)
        raise ValueError(f"{name}={value!r} has {len(given)} sizes: give {forms}")
    numbers = [as_int_between(name, number, low, MAX_DIMENSION) for number in given]
    return tuple(number for number in numbers for _ in range(count // len(numbers)))


@dataclass(frozen=True, init=False)
class Conv:
    """A 2-D convolution, which `lower` turns into the product that ACL runs for it.

    A layer is immutable and hashable, and has each argument as an attribute.

    Args:
        height: The height of the input image.
        width: Its width.
        channels: Its channels.
        filters: The channels of the output.
        kernel: The size of a filter's window: one number, or (height, width).
        stride: The step between windows: one number, or (down, across).
        padding: One number, (height, width), (top, bottom, left, right), or `"same"`.
        dilation: The step within a window: one number, or (down, across).
        groups: The number of groups of channels. A depthwise layer has one for each channel.
        images: The number of images in one call.
        dtype: The element type, as for a `Problem`.
        layout: `nhwc`, which Arm NN uses for TFLite models, or `nchw`.
        bias: Each filter has a bias.
        activation: The activation that follows the layer, as for a `Problem`.
        weights_constant: The weights are the same in every call.
        name: A label. It takes no part in equality.
    """

    height: int
    width: int
    channels: int
    filters: int
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    groups: int
    images: int
    dtype: str
    layout: str
    bias: bool
    activation: Activation | None
    weights_constant: bool
    name: str | None = field(compare=False)

    def __init__(
        self,
        height: int,
        width: int,
        channels: int,
        filters: int,
        kernel: Sides = 1,
        stride: Sides = 1,
        padding: Sides | str = 0,
        *,
        dilation: Sides = 1,
        groups: int = 1,
        images: int = 1,
        dtype: str = "f32",
        layout: str = "nhwc",
        bias: bool = False,
        activation: Activation | str | None = None,
        weights_constant: bool = True,
        name: str | None = None,
    ) -> None:
        sizes = {"height": height, "width": width, "channels": channels, "filters": filters}
        sizes |= {"groups": groups, "images": images}
        vars(self).update(
            {key: as_int_between(key, size, 1, MAX_DIMENSION) for key, size in sizes.items()},
            kernel=_sides("kernel", kernel, 2, 1),
            stride=_sides("stride", stride, 2, 1),
            dilation=_sides("dilation", dilation, 2, 1),
            dtype=as_dtype(dtype),
            layout=str(layout).lower(),
            bias=as_flag("bias", bias),
            activation=as_activation(activation),
            weights_constant=as_flag("weights_constant", weights_constant),
            name=None if name is None else str(name),
        )
        same = isinstance(padding, str) and padding.lower() == "same"
        vars(self)["padding"] = self._same_padding() if same else _sides("padding", padding, 4, 0)
        if self.layout not in _LAYOUTS:
            raise unknown_name("layout", layout, _LAYOUTS)
        if min(self.output) < 1:
            raise ValueError(f"the window of {self} is larger than its input: add padding")

    def _spans(self) -> list[int]:
        return [(k - 1) * step + 1 for k, step in zip(self.kernel, self.dilation, strict=True)]

    def _same_padding(self) -> tuple[int, ...]:
        """As in TFLite: an odd line of padding goes after the image."""
        axes = zip((self.height, self.width), self._spans(), self.stride, strict=True)
        totals = [max((size - 1) // step * step + span - size, 0) for size, span, step in axes]
        return tuple(side for total in totals for side in (total // 2, total - total // 2))

    @property
    def output(self) -> tuple[int, ...]:
        """The height and width of the output image."""
        padded = (self.height + sum(self.padding[:2]), self.width + sum(self.padding[2:]))
        axes = zip(padded, self._spans(), self.stride, strict=True)
        return tuple((size - span) // step + 1 for size, span, step in axes)

    @property
    def depthwise(self) -> bool:
        """Whether each filter reads just one of several channels."""
        return self.groups == self.channels > 1

    @property
    def multiply_adds(self) -> int:
        """The layer's work as the plain algorithm does it. Winograd's method does less."""
        window = prod(self.kernel) * self.channels // self.groups
        return self.images * prod(self.output) * self.filters * window

    def __str__(self) -> str:
        kernel, stride = ("x".join(map(str, pair)) for pair in (self.kernel, self.stride))
        words = [
            f"{kernel} convolution of {self.height}x{self.width}x{self.channels}",
            f"{self.filters} filters",
            f"stride {stride}" * (self.stride != (1, 1)),
            f"{self.groups} groups" * (self.groups > 1),
            f"{self.images} images" * (self.images > 1),
            self.dtype,
        ]
        return ", ".join(filter(None, words))


@dataclass(frozen=True)
class FullyConnected:
    rows: int  # ACL calls them images
    inputs: int
    outputs: int
    dtype: str = "f32"
    bias: bool = False
    activation: Activation | None = None
    weights_constant: bool = True
    transpose_weights: bool = True  # they arrive as a row for each output
    convert_weights: bool = False  # they were trained for an image in the other layout
    name: str | None = field(default=None, compare=False)

    @property
    def multiply_adds(self) -> int:
        return self.rows * self.inputs * self.outputs

    def __str__(self) -> str:
        rows = f"{self.rows} rows" if self.rows > 1 else "1 row"
        return f"fully connected, {rows} of {self.inputs} to {self.outputs}, {self.dtype}"


@dataclass(frozen=True)
class Product:
    """A layer that is a matrix product already."""

    problem: Problem
    plain: Problem  # as a workload without a target lists it, and as ACL ran it before MatMul

    @property
    def name(self) -> str | None:
        return self.problem.name

    @property
    def multiply_adds(self) -> int:
        return self.problem.flops // 2

    def __str__(self) -> str:
        return str(self.problem)


@dataclass(frozen=True)
class OtherLayer:
    """A layer that the lab cannot lower."""

    operator: str
    reason: str
    multiply_adds: int | None = None  # None if that is unknown too
    plain: Problem | None = None
    name: str | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.operator


Layer = Conv | FullyConnected | Product | OtherLayer


def plain_product(layer: Layer) -> Problem | None:
    """The layer as one product with no bias or activation. A convolution is in im2col form."""
    if isinstance(layer, Product | OtherLayer):
        return layer.plain
    if isinstance(layer, FullyConnected):
        m, n, k, batch = layer.rows, layer.outputs, layer.inputs, 1
    elif layer.depthwise:
        return None
    else:
        m, batch = layer.images * prod(layer.output), layer.groups
        n, k = layer.filters // batch, prod(layer.kernel) * layer.channels // batch
    constant = layer.weights_constant
    return Problem(m, n, k, batch, dtype=layer.dtype, rhs_constant=constant, name=layer.name)


def changed(layer: Layer, **fields: Any) -> Layer:
    """The layer with another `dtype`, `bias` or `activation`."""
    if "dtype" in fields:
        source = layer.problem if isinstance(layer, Product) else plain_product(layer)
        fields["dtype"] = dtype_for(fields["dtype"], bool(source and source.rhs_constant))
    if isinstance(layer, Product):
        return Product(replace(layer.problem, **fields), replace(layer.plain, **fields))
    if isinstance(layer, OtherLayer):
        return replace(layer, plain=layer.plain and replace(layer.plain, **fields))
    return replace(layer, **fields)
