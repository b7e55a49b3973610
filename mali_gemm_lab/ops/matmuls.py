"""ACL's MatMul operator on NumPy arrays."""

import math

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.ops.arrays import as_array, as_bias, check_inner, dtype_name
from mali_gemm_lab.ops.running import ConfigChoice, DeviceChoice, run
from mali_gemm_lab.ops.stages import as_offset, stage_inputs

_ANY_RANK = range(2, 65)


def _batch_shape(a: np.ndarray, b: np.ndarray) -> tuple[int, ...]:
    """As in ACL, a missing batch dimension counts as 1, and none is broadcast."""
    rank = max(a.ndim, b.ndim)
    a_batches, b_batches = (((1,) * rank + x.shape)[-rank:-2] for x in (a, b))
    if a_batches != b_batches:
        raise ValueError(
            f"the batch dimensions of shapes {a.shape} and {b.shape} differ: MatMul does not "
            "broadcast, so make them equal one by one, or use gemm"
        )
    return a.shape[:-2]


def matmul(
    a: ArrayLike,
    b: ArrayLike,
    config: ConfigChoice = None,
    *,
    adj_lhs: bool = False,
    adj_rhs: bool = False,
    bias: ArrayLike | None = None,
    activation: Activation | str | None = None,
    a_zero_point: int = 0,
    b_zero_point: int = 0,
    requant: Requant | None = None,
    device: DeviceChoice = None,
) -> np.ndarray:
    """`activation(a @ b + bias)` over any number of equal batch dimensions.

    With `adj_lhs`, `a` is stored `[..., K, M]`; with `adj_rhs`, `b` is stored `[..., N, K]`.
    8-bit operands have their zero points subtracted, and give int32 or, with `requant`, their own
    type. Their activation is a clamp after `requant`, with `a` and `b` as quantized values.
    """
    a, b = as_array("a", a, _ANY_RANK), as_array("b", b, _ANY_RANK)
    m, k = a.shape[-2:][:: -1 if adj_lhs else 1]
    b_inner, n = b.shape[-2:][:: -1 if adj_rhs else 1]
    check_inner(a, b, k, b_inner)
    batches = _batch_shape(a, b)
    problem = Problem(
        *(m, n, k, math.prod(batches)),
        dtype=dtype_name(NUMPY_TYPES, a=a, b=b),
        bias=bias is not None,
        activation=activation,
        op="matmul",
        adj_lhs=adj_lhs,
        adj_rhs=adj_rhs,
    )
    if problem.quantized:
        inputs = stage_inputs(n, bias, requant)
        if requant is None and problem.activation and problem.activation.name != "identity":
            raise ValueError("an 8-bit activation clamps the requantised result: give requant too")
        job = Job(
            problem,
            a_offset=-as_offset("a_zero_point", a_zero_point),
            b_offset=-as_offset("b_zero_point", b_zero_point),
            requant=requant.clamped_by(problem.activation, a.dtype) if requant else None,
        )
    elif np.any(a_zero_point) or np.any(b_zero_point) or requant:
        raise ValueError(f"zero points and requant are for 8-bit types, not {a.dtype}: drop them")
    else:
        job, inputs = Job(problem), {} if bias is None else {"bias": as_bias(bias, a.dtype, [(n,)])}
    return run(job, config, inputs | {"a": a, "b": b}, device).reshape(*batches, m, n)
