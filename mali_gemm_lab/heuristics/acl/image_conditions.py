"""ACL's checks of whether the right operand can be read through an image."""

from __future__ import annotations

from functools import reduce
from operator import and_
from typing import NamedTuple

from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.heuristics.trees.inputs import UINT32_MASK, Inputs, Numbers
from mali_gemm_lab.heuristics.trees.nodes import COMPARISONS, Fields


class Condition(NamedTuple):
    """`value op limit`, with the words that explain it."""

    what: str
    value: Numbers
    op: str
    limit: Numbers
    limit_name: str = ""

    @property
    def holds(self) -> Numbers:
        return COMPARISONS[self.op](self.value, self.limit)

    @property
    def test(self) -> str:
        return f"{self.what} {self.op} {self.limit_name or self.limit}"

    @property
    def operands(self) -> str:
        limit = f", {self.limit_name} = {self.limit}" if self.limit_name else ""
        return f"{self.what} = {self.value}{limit}"


def image_conditions(decision: str, inputs: Inputs, blocks: Fields) -> list[Condition]:
    """The conditions under which `blocks`, an answer to `decision`, may use an image."""
    ready = [
        Condition("image2d", inputs["image2d"], "==", 1),
        Condition("pitch_align", inputs["pitch_align"], "!=", 0),
    ]
    return ready + (_matmul(inputs) if decision == "matmul_config" else _gemm(inputs, blocks))


def image_is_usable(decision: str, inputs: Inputs, blocks: Fields) -> Numbers:
    return reduce(and_, (check.holds for check in image_conditions(decision, inputs, blocks)))


def packed_row_length(inputs: Inputs, blocks: Fields) -> Numbers:
    """Elements in one row of the reshaped right operand."""
    return blocks["n0"] * blocks["k0"] * blocks["h0"] * ceil_div(inputs["k"], blocks["k0"])


def packed_rows(inputs: Inputs, blocks: Fields) -> Numbers:
    """Rows in one matrix of the reshaped right operand."""
    return ceil_div(ceil_div(inputs["n"], blocks["n0"]), blocks["h0"])


def _gemm(inputs: Inputs, blocks: Fields) -> list[Condition]:
    width = ceil_div(packed_row_length(inputs, blocks) & UINT32_MASK, 4)
    return _fits(inputs, width, packed_rows(inputs, blocks) * inputs["b"])


def _matmul(inputs: Inputs) -> list[Condition]:
    n, k, adjoint = inputs["n"], inputs["k"], inputs["adj_rhs"]
    row = adjoint * k + (1 - adjoint) * n
    elements = (n * k & UINT32_MASK) * inputs["b"] & UINT32_MASK
    return [
        Condition("rhs_lock_padding", inputs["rhs_lock_padding"], "==", 0),
        Condition("row length % 4", row % 4, "==", 0),
        Condition("elements", elements, "<", 2**31),
        *_fits(inputs, row // 4, elements // row),
    ]


def _fits(inputs: Inputs, width: Numbers, height: Numbers) -> list[Condition]:
    return [
        Condition("width", width, "<=", inputs["max_image_w"], "max_image_w"),
        Condition("height", height, "<=", inputs["max_image_h"], "max_image_h"),
    ]
