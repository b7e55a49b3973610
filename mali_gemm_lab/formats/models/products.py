"""How a layer becomes a matrix product, whatever the model's format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import zip_longest
from math import prod
from typing import NamedTuple

from mali_gemm_lab.core.problem import Problem

TensorShape = tuple[int, ...]

# Tensors up to this size may hold a shape, so their values are worked out.
MAX_EVALUATED_ELEMENTS = 1024

# Reasons for leaving a layer out.
DEPTHWISE = "depthwise convolution is no matrix product"
TRANSPOSED = "transposed convolution is not read"
RECURRENT = "recurrent layers are not read"
SUBGRAPH = "in a subgraph, which may run any number of times"
UNKNOWN = "an unknown operator, which may hold matrix products"

_DTYPES = {"float32": "f32", "float16": "f16", "uint8": "qasymm8", "int8": "qasymm8_signed"}


class LeftOut(Exception):
    """This layer gives no problem, for the reason in the message."""


class ProductSizes(NamedTuple):
    m: int
    n: int
    k: int
    batch: int = 1


@dataclass
class ModelProducts:
    """The matrix products found in a model so far, and the layers that gave none."""

    problems: list[Problem] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)  # layer names, by reason

    def add(self, name: str, sizes: ProductSizes, element: str, rhs_constant: bool) -> None:
        if element not in _DTYPES:
            raise LeftOut(f"the lab has no {element} kernels")
        if min(sizes) < 1:
            raise LeftOut("an operand or the result is empty at these sizes")
        try:
            self.problems.append(
                Problem(*sizes, dtype=_DTYPES[element], rhs_constant=rhs_constant, name=name)
            )
        except ValueError as error:
            raise ValueError(f"layer {name}: {error}") from None

    def leave_out(self, name: str, operator: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(f"{name} ({operator})")

    @contextmanager
    def reading(self, name: str, operator: str) -> Iterator[None]:
        """If the block raises `LeftOut`, list this layer and go on."""
        try:
            yield
        except LeftOut as reason:
            self.leave_out(name, operator, str(reason))

    def left_out_text(self) -> str:
        count = sum(map(len, self.left_out.values()))
        lines = [f"  {reason}: {', '.join(names)}" for reason, names in self.left_out.items()]
        title = "1 layer is left out" if count == 1 else f"{count} layers are left out"
        return "\n".join([title, *lines]) if count else ""


def transposed(shape: TensorShape, when: object = True) -> TensorShape:
    return (*shape[:-2], shape[-1], shape[-2]) if when and len(shape) > 1 else shape


def broadcast(*shapes: TensorShape) -> TensorShape:
    axes = [set(sizes) - {1} for sizes in zip_longest(*map(reversed, shapes), fillvalue=1)]
    if any(len(sizes) > 1 for sizes in axes):
        raise LeftOut(f"the shapes {' and '.join(map(str, shapes))} do not fit")
    return tuple(max(sizes, default=1) for sizes in reversed(axes))


def matmul(lhs: TensorShape, rhs: TensorShape) -> ProductSizes:
    """As `numpy.matmul`. If there is only one right matrix, the leading axes become rows."""
    rhs = (*rhs, 1) if len(rhs) == 1 else rhs
    lhs = (1, *lhs) if len(lhs) == 1 else lhs
    if not (lhs and rhs) or lhs[-1] != rhs[-2]:
        raise LeftOut(f"the shapes {lhs} and {rhs} do not fit")
    if prod(rhs[:-2]) == 1:
        return ProductSizes(prod(lhs[:-1]), rhs[-1], rhs[-2])
    return ProductSizes(lhs[-2], rhs[-1], rhs[-2], prod(broadcast(lhs[:-2], rhs[:-2])))


def im2col(
    positions: Sequence[int], window: Sequence[int], channels: int, depth: int, filters: int
) -> ProductSizes:
    """A convolution as a matrix product, with one batch for each group of filters.

    Each filter sees `depth` of the input's channels. `positions` are all axes of the output but
    its channels, so they include the number of images.
    """
    if depth < 1 or channels < depth or channels % depth or filters % (channels // depth):
        raise LeftOut(f"{filters} filters of depth {depth} do not fit {channels} channels")
    groups = channels // depth
    if depth == 1 and groups > 1:
        raise LeftOut(DEPTHWISE)
    rows = prod(max(size, 0) for size in positions)
    return ProductSizes(rows, filters // groups, prod(window) * depth, groups)
