"""8-bit GEMM on NumPy arrays."""

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import QUANTIZED_TYPES, Problem
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.ops.arrays import as_array, check_inner, dtype_name, shared_rhs
from mali_gemm_lab.ops.running import ConfigChoice, DeviceChoice, run
from mali_gemm_lab.ops.stages import as_offset, stage_inputs


def gemmlowp(
    a: ArrayLike,
    b: ArrayLike,
    config: ConfigChoice = None,
    *,
    a_offset: int = 0,
    b_offset: int = 0,
    bias: ArrayLike | None = None,
    requant: Requant | None = None,
    device: DeviceChoice = None,
) -> np.ndarray:
    """`(a + a_offset) @ (b + b_offset) + bias` as int32 or, with `requant`, in the type of `a`.

    The offsets are minus the zero points. Batch `z` uses `b[z % len(b)]`. `a` and `b` share a type,
    except that with a per-channel `requant`, as in ACL, a uint8 `a` takes int8 weights.
    """
    a, b = as_array("a", a), as_array("b", b)
    check_inner(a, b, a.shape[-1], b.shape[-2])
    (batch, m, k), n = (1, *a.shape)[-3:], b.shape[-1]
    inputs, b_offset = stage_inputs(n, bias, requant), as_offset("b_offset", b_offset)
    if (a.dtype, b.dtype) == (np.uint8, np.int8) and requant and requant.per_channel:
        b, b_offset = b.view(np.uint8) ^ np.uint8(128), b_offset - 128
    dtype = dtype_name(QUANTIZED_TYPES, a=a, b=b)
    job = Job(
        Problem(m, n, k, batch, dtype=dtype, bias=bias is not None),
        shared_rhs=shared_rhs(batch, b),
        a_offset=as_offset("a_offset", a_offset),
        b_offset=as_offset("b_offset", b_offset),
        requant=requant,
    )
    return run(job, config, inputs | {"a": a, "b": b}, device).reshape(*a.shape[:-1], n)
