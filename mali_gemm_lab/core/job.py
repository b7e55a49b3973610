"""A problem with everything else that a kernel needs to know about one call."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.conv_form import WINOGRAD
from mali_gemm_lab.core.plan import Buffer
from mali_gemm_lab.core.problem import NUMPY_TYPES, Q4, Problem
from mali_gemm_lab.core.q4_layout import q4_buffers
from mali_gemm_lab.core.requant import Requant

# A measured 8-bit problem has no scales of its own; this one puts relu6's bound inside the range.
_OUTPUT_STEPS_PER_UNIT = 8
# A problem's own constants may flatten every result, as tanh's default a=0 does, and then no check
# could fail. They are kernel arguments, so the same code is timed with these in their place.
_CHECKABLE_CONSTANTS = {
    "brelu": (6, 0), "lu_brelu": (6, -1), "lrelu": (0.25, 0), "linear": (0.5, 0.25),
    "tanh": (1.5, 0.5), "elu": (0.5, 0),
}  # fmt: skip


class Planes(NamedTuple):
    """ACL's 3-D reinterpretation: `depth` planes of `height` rows, each followed by `pad` more."""

    height: int
    depth: int
    pad: int


@dataclass(frozen=True)
class Job:
    """Sweeps run `Job.measuring(problem)`; `lab.ops` sets the other fields from its arguments."""

    problem: Problem
    alpha: float = 1.0
    beta: float = 1.0
    full_bias: bool = False  # the bias has the result's shape, not one row
    shared_rhs: int | None = None  # B has only this many matrices, used in turn
    in3d: Planes | None = None
    out3d: Planes | None = None
    a_offset: int = 0  # added to the operands: minus the zero points
    b_offset: int = 0
    requant: Requant | None = None
    float_zero_points: bool = False  # of 4-bit weights: a float each, and not two to a byte

    @classmethod
    def measuring(cls, problem: Problem) -> "Job":
        if problem.activation and (name := problem.activation.name) in _CHECKABLE_CONSTANTS:
            problem = replace(problem, activation=Activation(name, *_CHECKABLE_CONSTANTS[name]))
        shared_rhs = None
        if (form := problem.conv_form) and form.kind != WINOGRAD:
            shared_rhs = 1
        elif form:
            shared_rhs, batch = problem.batch, problem.batch * form.images
            problem = replace(problem, batch=batch, conv_form=None)
        if not problem.quantized:
            return cls(problem, shared_rhs=shared_rhs)
        dtype = NUMPY_TYPES[problem.dtype]
        middle = 128 if dtype == np.uint8 else 0
        # Sums of uniform bytes spread by 74² √K. Mapping that to 32 steps keeps the results off
        # the clamp, where a wrong sum would not show.
        requant = Requant.from_scale(32 / (74**2 * math.sqrt(problem.k)), offset=middle - 5)
        if activation := problem.activation:
            a, b = (
                requant.offset + _OUTPUT_STEPS_PER_UNIT * x for x in (activation.a, activation.b)
            )
            requant = requant.clamped_by(replace(activation, a=a, b=b), dtype)
        a_offset, b_offset = -(middle + 2), -(middle - 3)
        return cls(
            problem, shared_rhs=shared_rhs, a_offset=a_offset, b_offset=b_offset, requant=requant
        )

    @property
    def element(self) -> np.dtype:
        """Of A and, unless it has four bits, of B."""
        return NUMPY_TYPES["f32" if self.problem.dtype == Q4 else self.problem.dtype]

    @property
    def result_element(self) -> np.dtype:
        keeps_sums = self.problem.quantized and self.requant is None
        return np.dtype(np.int32) if keeps_sums else self.element

    @property
    def rhs_batch(self) -> int:
        return self.shared_rhs or self.problem.batch

    @property
    def lhs_shape(self) -> tuple[int, int, int]:
        """Batches, rows and columns of A as it is stored."""
        p = self.problem
        return (p.batch, p.k, p.m) if p.adj_lhs else (p.batch, self._rows(self.in3d), p.k)

    @property
    def rhs_shape(self) -> tuple[int, int, int]:
        p = self.problem
        return (self.rhs_batch, p.n, p.k) if p.adj_rhs else (self.rhs_batch, p.k, p.n)

    @property
    def rhs_buffers(self) -> tuple[Buffer, ...]:
        """B as it is given, and then any scales and zero points."""
        p = self.problem
        if p.dtype == Q4:
            return q4_buffers(self.rhs_batch, p.n, p.k, self.float_zero_points)
        return (Buffer("b", self.rhs_shape, self.element),)

    @property
    def operand_buffers(self) -> tuple[Buffer, ...]:
        return Buffer("a", self.lhs_shape, self.element), *self.rhs_buffers

    @property
    def operand_bytes(self) -> int:
        return sum(buffer.nbytes for buffer in self.operand_buffers)

    @property
    def result_bytes(self) -> int:
        return math.prod(self.dst_shape) * self.result_element.itemsize

    @property
    def moved_bytes(self) -> int:
        """Of the operands and the result, each moved once."""
        return self.operand_bytes + self.result_bytes

    @property
    def dst_shape(self) -> tuple[int, int, int]:
        return (self.problem.batch, self._rows(self.out3d), self.problem.n)

    def _rows(self, planes: Planes | None) -> int:
        return planes.depth * (planes.height + planes.pad) if planes else self.problem.m
