"""The layers that a reader has found in a model so far, whatever the model's format."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from math import prod
from typing import NamedTuple

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.layers import (
    Conv,
    FullyConnected,
    Layer,
    OtherLayer,
    Product,
    plain_product,
)
from mali_gemm_lab.core.problem import Q4, Problem, dtype_for
from mali_gemm_lab.formats.models.tensor_shapes import LeftOut, ProductSizes, TensorShape

# Reasons for leaving a layer out.
DEPTHWISE = "depthwise convolution"
TRANSPOSED = "transposed convolution"
RECURRENT = "recurrent layer"
SUBGRAPH = "in a subgraph, which may run any number of times"
UNKNOWN = "an unknown operator, which may hold matrix products"
# Ways in which the lab simplifies a layer's quantisation.
PER_CHANNEL = "a scale for each channel, which the lab times with one scale for the tensor"
NARROW_WEIGHTS = "{bits}-bit weights, which the lab times as floats"
Q4_BLOCKS = "4-bit weights in blocks of {size}, which the lab times in blocks of 32"
Q4_ACTIVATIONS = "4-bit weights and 16-bit activations, which the lab times with f32 activations"

_DTYPES = {
    "float32": "f32", "float16": "f16", "uint8": "qasymm8", "int8": "qasymm8_signed", Q4: Q4,
}  # fmt: skip
_EMPTY = "an operand or the result is empty at these sizes"


class LayerTraits(NamedTuple):
    """What every kind of layer has, apart from its sizes."""

    name: str
    element: str
    weights_constant: bool
    bias: bool = False
    activation: Activation | None = None


class Window(NamedTuple):
    """A convolution's sizes, with an entry for each of the image's axes."""

    image: TensorShape
    kernel: TensorShape
    strides: Sequence[int]
    dilations: Sequence[int]
    pads: Sequence[tuple[int, int]]

    @property
    def positions(self) -> int:
        return prod(
            max((size + sum(pads) - (side - 1) * dilation - 1) // stride + 1, 0)
            for size, side, stride, dilation, pads in zip(*self, strict=True)
        )

    def padded_same(self, odd_line_first: bool = False) -> "Window":
        totals = [
            max((size - 1) // stride * stride + (side - 1) * dilation + 1 - size, 0)
            for size, side, stride, dilation in zip(*self[:4], strict=True)
        ]
        before = [(total + odd_line_first) // 2 for total in totals]
        return self._replace(pads=[(b, total - b) for b, total in zip(before, totals, strict=True)])


@dataclass
class FoundLayers:
    dtype: str | None = None  # replaces the type of every layer
    layers: list[Layer] = field(default_factory=list)
    _simplifications: Counter[str] = field(default_factory=Counter)

    def add_fully_connected(
        self, traits: LayerTraits, sizes: ProductSizes, transpose_weights: bool = True
    ) -> None:
        self._add(
            FullyConnected(
                sizes.m, sizes.k, sizes.n, self._dtype(traits, prod(sizes)), traits.bias,
                traits.activation, traits.weights_constant, transpose_weights, name=traits.name,
            )
        )  # fmt: skip

    def add_matmul(
        self, traits: LayerTraits, sizes: ProductSizes, adj_lhs: bool = False, adj_rhs: bool = False
    ) -> None:
        plain = self._plain(traits, sizes)
        plain = replace(plain, dtype=dtype_for(plain.dtype, has_constant_weights=False))
        self._add(Product(replace(plain, op="matmul", adj_lhs=adj_lhs, adj_rhs=adj_rhs), plain))

    def add_conv(
        self,
        traits: LayerTraits,
        images: int,
        window: Window,
        channels: int,
        depth: int,
        filters: int,
    ) -> None:
        """Each filter sees `depth` of the input's channels."""
        if depth < 1 or channels < depth or channels % depth or filters % (channels // depth):
            raise LeftOut(f"{filters} filters of depth {depth} do not fit {channels} channels")
        groups = channels // depth
        sizes = ProductSizes(
            images * window.positions, filters // groups, prod(window.kernel) * depth, groups
        )
        dtype = self._dtype(traits, prod(sizes))
        if len(window.image) > 2:
            plain = None if depth == 1 < groups else self._plain(traits, sizes)
            self._add(OtherLayer("Conv", "3-D convolution", prod(sizes), plain, traits.name))
            return
        # A 1-D convolution is an image of one line.
        one = [1] * (2 - len(window.image))
        height, width = (*one, *window.image)
        pads = [side for pair in [(0, 0)] * len(one) + list(window.pads) for side in pair]
        self._add(
            Conv(
                height, width, channels, filters, (*one, *window.kernel), (*one, *window.strides),
                pads, dilation=(*one, *window.dilations), groups=groups, images=images, dtype=dtype,
                bias=traits.bias, activation=traits.activation,
                weights_constant=traits.weights_constant, name=traits.name,
            )
        )  # fmt: skip

    def leave_out(self, name: str, operator: str, reason: str, work: int | None = None) -> None:
        self.layers.append(OtherLayer(operator, reason, work, name=name))

    @contextmanager
    def reading(self, name: str, operator: str) -> Iterator[None]:
        """If the block raises `LeftOut`, list this layer and go on."""
        try:
            yield
        except LeftOut as reason:
            self.leave_out(name, operator, str(reason), reason.multiply_adds)
        except ValueError as error:
            raise ValueError(f"layer {name}: {error}") from None

    def simplify(self, how: str) -> None:
        """With `dtype`, the user has chosen the types."""
        if self.dtype is None:
            self._simplifications[how] += 1

    def simplified(self) -> str:
        """One sentence, or nothing."""
        parts = [
            f"{count:,} layers have {how}" if count > 1 else f"1 layer has {how}"
            for how, count in self._simplifications.items()
        ]
        return f"the quantisation is simplified: {'; '.join(parts)}." if parts else ""

    def _add(self, layer: Layer) -> None:
        plain_product(layer)  # refuses sizes that no kernel takes
        self.layers.append(layer)

    def _plain(self, traits: LayerTraits, sizes: ProductSizes) -> Problem:
        dtype = self._dtype(traits, prod(sizes))
        return Problem(*sizes, dtype=dtype, rhs_constant=traits.weights_constant, name=traits.name)

    def _dtype(self, traits: LayerTraits, multiply_adds: int) -> str:
        if multiply_adds < 1:
            raise LeftOut(_EMPTY, 0)
        if not (dtype := self.dtype or _DTYPES.get(traits.element)):
            raise LeftOut(f"the lab has no {traits.element} kernels", multiply_adds)
        return dtype_for(dtype, traits.weights_constant)
