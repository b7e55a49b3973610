"""Where a kernel's data lies, and which work-item owns what.

Block sizes, layouts, edge rules and work sizes are read from the plan that would run, so the
pictures follow the kernels.
"""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Launch
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.bases.mmul import LANES, SIDE
from mali_gemm_lab.families.launches.packing import LhsPacking, Packing, RhsPacking

LARGEST_SIZE = 64
PADDING, UNWRITTEN = -1, -2
_MOST_PACKED = 2**16
_EDGE_RULES = re.compile(r"rows = span_(\w+)\(y, M0, m\), cols = span_(\w+)\(x, N0, n\)")
_EDGES = {
    "last": "the last block is partial",
    "first": "the first block is partial, so that none reads past the end",
    "overlap": "the first two blocks overlap",
    "back": "the last block moves back and overlaps the one before",
}


class WorkItem(NamedTuple):
    """Its global id, and the part of the result that it stores: none if it is beyond the edge."""

    x: int
    y: int
    block_row: int
    block_col: int
    row: int
    rows: int
    col: int
    cols: int


class KernelLayout:
    """One config on a small problem: its work-items, and how its operands are packed."""

    def __init__(self, problem: Problem, config: Config | str) -> None:
        [self.problem], [self.config] = as_problems([problem]), families.as_configs([config])
        if max(problem.m, problem.n, problem.k) > LARGEST_SIZE:
            raise ValueError(
                f"{problem} is too large to draw cell by cell: keep m, n and k to {LARGEST_SIZE}"
            )
        plan = families.plan(self.config, Job.measuring(problem), DeviceInfo(name="a plain GPU"))
        found = [
            (launch, rules)
            for launch in plan.launches
            if self.config.in_acl and (rules := _EDGE_RULES.search(launch.program.source))
        ]
        if not found:
            raise ValueError(f"the layout of {self.config.family} is not known: use one of ACL's")
        [(self.launch, rules)] = found
        self.row_rule, self.col_rule = rules.groups()
        self.m0, self.n0 = (_macro(self.launch, name) for name in ("M0", "N0"))
        self.mmul = self.config.uses_mmul
        launches = {launch.name: launch for launch in plan.launches}
        self.lhs: Packing | None = None
        self.rhs: Packing | None = None
        if launch := launches.get("reshape_lhs"):
            self.lhs = _packing(LhsPacking, launch, "LHS", self.m0, _macro(launch, "V0"))
        if launch := launches.get("reshape_rhs"):
            self.rhs = _packing(RhsPacking, launch, "RHS", self.n0, _macro(self.launch, "H0"))
        width, height, _ = self.launch.global_size
        self.items = [self._item(x, y) for y in range(height) for x in range(width)]

    def _item(self, x: int, y: int) -> WorkItem:
        i, j, m, n = y, x, self.problem.m, self.problem.n
        if self.mmul:
            i, j = SIDE * y + x % LANES // SIDE, SIDE * (x // LANES) + x % SIDE
        if i * self.m0 >= m or j * self.n0 >= n:
            return WorkItem(x, y, i, j, 0, 0, 0, 0)
        rows, cols = span(self.row_rule, i, self.m0, m), span(self.col_rule, j, self.n0, n)
        return WorkItem(x, y, i, j, *rows, *cols)

    def owner(self, row: int, col: int) -> WorkItem:
        """The last work-item that stores this cell, or the nearest cell, of the result."""
        row, col = min(max(row, 0), self.problem.m - 1), min(max(col, 0), self.problem.n - 1)
        return next(
            item
            for item in reversed(self.items)
            if 0 <= row - item.row < item.rows and 0 <= col - item.col < item.cols
        )

    def is_partial(self, item: WorkItem) -> bool:
        return 0 < item.rows * item.cols < self.m0 * self.n0


def layout_summary(layout: KernelLayout, lit: WorkItem) -> str:
    """The picture in words, for the work-item that is lit."""
    problem, (width, height, _) = layout.problem, layout.launch.global_size
    idle = sum(not item.rows for item in layout.items)
    fate = "only pass data to their neighbours" if layout.mmul else "return at once"
    lines = [
        f"Work-item {lit.x},{lit.y} stores rows {lit.row} to {lit.row + lit.rows - 1} and columns "
        f"{lit.col} to {lit.col + lit.cols - 1}, and reads the highlighted cells.",
        "Click a block of C to follow another work-item.",
        f"{width}×{height} work-items are launched, with {layout.m0}×{layout.n0} sums each"
        + (f"; {idle} lie beyond the edge and {fate}." if idle else "."),
    ]
    for name, extent, block, rule in (
        ("M", problem.m, layout.m0, layout.row_rule),
        ("N", problem.n, layout.n0, layout.col_rule),
    ):
        if extent % block:
            lines.append(f"{name}={extent} is no multiple of {block}: {_EDGES[rule]}.")
    if layout.mmul:
        lines.append("It loads a quarter of those cells itself, and MMUL brings it the rest.")
    return "\n".join(lines)


def span(rule: str, index: int, block: int, extent: int) -> tuple[int, int]:
    """The first line that a block stores, and how many: the `span_` functions of tile.h."""
    missing = -extent % block
    shifted = max(0, index * block - missing)
    return {
        "last": (index * block, min(block, extent - index * block)),
        "first": (shifted, block if index else block - missing),
        "overlap": (shifted, block),
        "back": (min(index * block, extent - block), block),
    }[rule]


def packed(packing: Packing, lines: int, k: int) -> tuple[np.ndarray, np.ndarray]:
    """For each packed cell, its element's row-major position in the operand, and its strip.

    This is `PACKED_AT` of packed.h. `lines` is M for the left operand and N for the right.
    """
    _, height, length = packing.shape(1, lines, k)
    if height * length > _MOST_PACKED:
        raise ValueError(f"{height * length:,} packed cells are too many to draw: lower h0 or v0")
    width, k0, strips, left = packing.width, packing.k0, packing.strips, type(packing) is LhsPacking
    line, p = np.indices((ceil_div(lines, width) * width, ceil_div(k, k0) * k0))
    (strip, i), (step, j) = np.divmod(line, width), np.divmod(p, k0)
    along_k = left != packing.transpose
    vector, lane, count, lanes = (i, j, width, k0) if along_k else (j, i, k0, width)
    turn = strip % strips
    at = (vector * strips + turn if packing.interleave else turn * count + vector) * lanes + lane
    place = strip // strips, step * strips * width * k0 + at
    sources, owners = np.full((2, height, length), UNWRITTEN)
    element = line * k + p if left else p * lines + line
    sources[place], owners[place] = np.where((line < lines) & (p < k), element, PADDING), strip
    return sources, owners


def work_items(problem: Problem, config: Config | str) -> pd.DataFrame:
    """A row for each work-item of one batch: its global id, its block, and what it stores."""
    return pd.DataFrame(KernelLayout(problem, config).items)


def _macro(launch: Launch, name: str) -> int:
    options = dict(option.partition("=")[::2] for option in launch.program.options)
    return int(options[f"-D{name}"])


def _packing(kind: type[Packing], launch: Launch, side: str, width: int, strips: int) -> Packing:
    flags = (bool(_macro(launch, f"{side}_{name}")) for name in ("INTERLEAVE", "TRANSPOSE"))
    return kind(width, _macro(launch, "K0"), strips, *flags)
