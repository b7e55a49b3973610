"""The shapes of a model's tensors, and of the products between them, whatever its format."""

from itertools import zip_longest
from math import prod
from typing import NamedTuple

TensorShape = tuple[int, ...]
# Tensors up to this size may hold a shape, so their values are worked out.
MAX_EVALUATED_ELEMENTS = 1024


class LeftOut(Exception):
    """This layer gives no problem, for the reason in the message."""

    def __init__(self, reason: str = "", multiply_adds: int | None = None) -> None:
        super().__init__(reason)
        self.multiply_adds = multiply_adds


class ProductSizes(NamedTuple):
    m: int
    n: int
    k: int
    batch: int = 1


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
