"""What the families for 4-bit weights share: the packing of kernels/lab_q4_layout.h."""

from typing import ClassVar

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Launch, Plan
from mali_gemm_lab.core.problem import Q4
from mali_gemm_lab.core.q4_layout import BLOCK, BLOCK_BYTES
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.bases.grouped_config import GroupedConfig
from mali_gemm_lab.families.launches.grid import helper_local_size
from mali_gemm_lab.families.launches.operands import Operands
from mali_gemm_lab.families.launches.packing import rhs_phase
from mali_gemm_lab.families.support.source import Macros, program


class Q4Config(GroupedConfig):
    dtypes: ClassVar[tuple[str, ...]] = (Q4,)
    packed_operands: ClassVar[tuple[str, ...]] = ("rhs",)

    def packed_plan(self, job: Job, device: DeviceInfo, macros: Macros) -> Plan:
        """Pack the weights into a panel for each tile's columns, and multiply."""
        problem, panel = job.problem, self.tile[1]
        layout: Macros = {"PANEL": panel, "FLOAT_ZEROS": job.float_zero_points}
        words, scales, zeros = packed = _packed_buffers(job, panel)
        grid = (words.shape[1] * panel, ceil_div(problem.k, BLOCK), job.rhs_batch)
        pack = Launch(
            "lab_q4_pack",
            program("lab_q4_pack.cl", device, layout),
            "lab_q4_pack",
            (*(buffer.name for buffer in (*job.rhs_buffers, *packed)), problem.n, *grid[1:]),
            grid,
            helper_local_size(device),
            rhs_phase(job),
        )
        operands = Operands(job, device).replace_rhs(words, pack, scales, zeros)
        return self.split_plan(operands, layout | macros, scales.name, zeros.name)


def _packed_buffers(job: Job, panel: int) -> tuple[Buffer, Buffer, Buffer]:
    _, scales, zeros = job.rhs_buffers
    rows, cells = (job.rhs_batch, ceil_div(job.problem.n, panel)), scales.shape[-1] * panel
    return (
        Buffer("packed_b", (*rows, cells * BLOCK_BYTES // 4), np.dtype(np.uint32)),
        Buffer("packed_scales", (*rows, cells), scales.dtype),
        Buffer("packed_zeros", (*rows, cells), zeros.dtype),
    )
