"""The output stage of an 8-bit product: its arrays, and the kernel on its own."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mali_gemm_lab.backends import opencl
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.problem import QUANTIZED_TYPES, Problem
from mali_gemm_lab.core.requant import INT32_RANGE, Requant
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.families.launches.reductions import INT32
from mali_gemm_lab.families.launches.stage import Stage
from mali_gemm_lab.ops.arrays import as_array, as_bias, dtype_name
from mali_gemm_lab.ops.running import DeviceChoice, run_plan


def as_offset(name: str, value: object) -> int:
    return as_int_between(name, value, -INT32_RANGE[1], INT32_RANGE[1])


def stage_inputs(n: int, bias: ArrayLike | None, requant: Requant | None) -> dict[str, np.ndarray]:
    inputs = {} if bias is None else {"bias": as_bias(bias, INT32, [(n,)])}
    if not isinstance(requant, Requant | None):
        raise ValueError(
            f"requant={requant!r} is not a Requant: use lab.Requant(multiplier, shift)"
        )
    if requant and requant.per_channel:
        for name in ("multiplier", "shift"):
            values = np.asarray(getattr(requant, name), INT32)
            if values.size not in (1, n):
                raise ValueError(f"{name} has {values.size} values: give one, or N={n}")
            inputs[name] = np.broadcast_to(values, n)
    return inputs


def output_stage(
    mm: ArrayLike,
    *,
    k: int = 1,
    sum_col: ArrayLike | None = None,
    sum_row: ArrayLike | None = None,
    a_offset: int = 0,
    b_offset: int = 0,
    bias: ArrayLike | None = None,
    requant: Requant | None = None,
    dtype: DTypeLike = np.uint8,
    device: DeviceChoice = None,
) -> np.ndarray:
    """Raw sums `[Z, M, N]` with offsets and bias added: int32 or, with `requant`, `dtype`."""
    mm = as_array("mm", mm, (3,))
    batch, m, n = mm.shape
    inputs = stage_inputs(n, bias, requant) | {"mm": mm}
    for name, sums, factor in (("sum_col", sum_col, a_offset), ("sum_row", sum_row, b_offset)):
        if factor:
            inputs[name] = as_array(name, np.asarray(sums), (2,))
    type_name = dtype_name(QUANTIZED_TYPES, dtype=np.empty(0, dtype))
    job = Job(
        Problem(m, n, k, batch, dtype=type_name, bias=bias is not None),
        shared_rhs=len(inputs["sum_col"]) if a_offset else None,
        a_offset=as_offset("a_offset", a_offset),
        b_offset=as_offset("b_offset", b_offset),
        requant=requant,
    )
    stage, chosen = Stage.separate(job), opencl.device(device)
    source = Buffer("mm", mm.shape, INT32)
    dst = replace(source, name="dst", dtype=job.result_element)
    plan = Plan((source, dst, *stage.buffers().values()), (stage.launch(source, dst, chosen.info),))
    return run_plan(plan, inputs, chosen)
