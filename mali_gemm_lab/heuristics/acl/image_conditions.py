"""ACL's checks of whether the right operand can be read through an image."""

from __future__ import annotations

from typing import NamedTuple

from mali_gemm_lab.heuristics.trees.inputs import UINT32_MASK, Points, Value, ceil_div
from mali_gemm_lab.heuristics.trees.nodes import COMPARISONS, Fields


class Condition(NamedTuple):
    """`value op limit`, with the words that explain it."""

    what: str
    value: Value
    op: str
    limit: Value
    limit_name: str = ""

    @property
    def holds(self) -> Value:
        return COMPARISONS[self.op](self.value, self.limit)

    @property
    def test(self) -> str:
        return f"{self.what} {self.op} {self.limit_name or self.limit}"

    @property
    def operands(self) -> str:
        limit = f", {self.limit_name} = {self.limit}" if self.limit_name else ""
        return f"{self.what} = {self.value}{limit}"


def image_conditions(decision: str, points: Points, blocks: Fields) -> list[Condition]:
    """All that must hold for `blocks`, an answer to `decision`, to get its image."""
    ready = [
        Condition("image2d", points["image2d"], "==", 1),
        Condition("pitch_align", points["pitch_align"], "!=", 0),
    ]
    return ready + (_matmul(points) if decision == "matmul_config" else _gemm(points, blocks))


def packed_row_length(points: Points, blocks: Fields) -> Value:
    """Elements in one row of the reshaped right operand."""
    return blocks["n0"] * blocks["k0"] * blocks["h0"] * ceil_div(points["k"], blocks["k0"])


def packed_rows(points: Points, blocks: Fields) -> Value:
    """Rows in one matrix of the reshaped right operand."""
    return ceil_div(ceil_div(points["n"], blocks["n0"]), blocks["h0"])


def _gemm(points: Points, blocks: Fields) -> list[Condition]:
    width = ceil_div(packed_row_length(points, blocks) & UINT32_MASK, 4)
    return _fits(points, width, packed_rows(points, blocks) * points["b"])


def _matmul(points: Points) -> list[Condition]:
    n, k, adjoint = points["n"], points["k"], points["adj_rhs"]
    row = adjoint * k + (1 - adjoint) * n
    elements = (n * k & UINT32_MASK) * points["b"] & UINT32_MASK
    return [
        Condition("rhs_lock_padding", points["rhs_lock_padding"], "==", 0),
        Condition("row length % 4", row % 4, "==", 0),
        Condition("elements", elements, "<", 2**31),
        *_fits(points, row // 4, elements // row),
    ]


def _fits(points: Points, width: Value, height: Value) -> list[Condition]:
    return [
        Condition("width", width, "<=", points["max_image_w"], "max_image_w"),
        Condition("height", height, "<=", points["max_image_h"], "max_image_h"),
    ]
