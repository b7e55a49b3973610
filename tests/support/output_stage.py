"""Run the output stage of an 8-bit product alone, as ACL's golden outputs did."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from mali_gemm_lab.backends import opencl
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.problem import QUANTIZED_TYPES, Problem
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.families.launches.reductions import INT32
from mali_gemm_lab.families.launches.stage import Stage
from mali_gemm_lab.ops.arrays import as_array, as_offset, dtype_name, stage_inputs
from mali_gemm_lab.ops.running import DeviceChoice, run_plan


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
