"""The plan of an 8-bit product: its reductions, multiply launch and output stage."""

from dataclasses import replace

import numpy as np

from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Launch, Plan
from mali_gemm_lab.families.launches import reductions
from mali_gemm_lab.families.launches.dot8 import Dot8
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.launches.packing import rhs_phase
from mali_gemm_lab.families.launches.stage import Stage
from mali_gemm_lab.families.support.source import Macros

STAGE_FILES = ("row_sums.cl", "col_sums.cl", "output_stage.cl")


def _launch(
    operands: Operands, multiply: Multiply, dot8: Dot8, stage: Stage, dst: Buffer
) -> Launch:
    macros: Macros = {"SIGNED": operands.job.element == np.int8, "DOT8": int(dot8)}
    return operands.launch(multiply, dst, macros | stage.macros(), stage.arguments(operands.a.name))


def lowp_plan(
    operands: Operands,
    multiply: Multiply,
    dot8: bool | None,
    *,
    arm_dot8_only: bool = False,
    fuse: bool = False,
) -> Plan:
    """A gemmlowp call, in ACL's order. A reduction is skipped where its factor is zero."""
    job, device = operands.job, operands.device
    n0 = int((operands.macros | multiply.macros)["N0"])
    stage = Stage(job, n0) if fuse else Stage.separate(job)
    arrays, dst = stage.buffers(), operands.result()
    buffers, launches = [*operands.buffers(), *arrays.values(), dst], list(operands.launches)
    if job.a_offset:
        launches.append(reductions.col_sums(operands.b, arrays["sum_col"], device, rhs_phase(job)))
    if job.b_offset:
        form = Dot8.chosen(dot8, device)
        launches.append(reductions.row_sums(operands.a, arrays["sum_row"], device, form))

    form = Dot8.chosen(dot8, device, arm_dot8_only)
    if fuse or stage.does_nothing:
        launches.append(_launch(operands, multiply, form, stage, dst))
    else:
        mm = replace(dst, name="mm", dtype=reductions.INT32)
        no_stage = Stage(Job(replace(job.problem, bias=False)), n0)
        buffers.append(mm)
        launches += [_launch(operands, multiply, form, no_stage, mm), stage.launch(mm, dst, device)]
    return Plan(tuple(buffers), tuple(launches), form.emulated + multiply.emulated)


def matmul_lowp_plan(operands: Operands, multiply: Multiply) -> Plan:
    """Quantized MatMul, whose one kernel also forms the sums and runs the output stage."""
    stage = Stage(operands.job, int(multiply.macros["N0"]), reads_sums=False)
    dst, form = operands.result(), Dot8.chosen(None, operands.device)
    return Plan(
        (*operands.buffers(), *stage.buffers().values(), dst),
        (_launch(operands, multiply, form, stage, dst),),
        multiply.emulated,
    )
