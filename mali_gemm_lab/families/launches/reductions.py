"""The launches that sum the rows of A and the columns of B."""

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Buffer, Launch, Phase
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.launches.dot8 import Dot8
from mali_gemm_lab.families.launches.grid import helper_local_size, shrink
from mali_gemm_lab.families.support.source import program

INT32 = np.dtype(np.int32)


def row_sums(a: Buffer, sums: Buffer, device: DeviceInfo, dot8: Dot8, scalar: int = 1) -> Launch:
    batch, m, k = a.shape
    kernel = "gemmlowp_matrix_a_reduction" + ("_dot8" if dot8 else "")
    return Launch(
        kernel,
        program("row_sums.cl", device, {"SIGNED": a.dtype == np.int8, "DOT8": int(dot8)}),
        kernel,
        (a.name, sums.name, m, k, batch, scalar),
        (m, batch, 1),
        helper_local_size(device),
    )


def col_sums(
    b: Buffer, sums: Buffer, device: DeviceInfo, phase: Phase = "run", scalar: int = 1
) -> Launch:
    batch, k, n = b.shape
    kernel, width = "gemmlowp_matrix_b_reduction", shrink(16, n)
    return Launch(
        kernel,
        program("col_sums.cl", device, {"SIGNED": b.dtype == np.int8, "N0": width}),
        kernel,
        (b.name, sums.name, n, k, batch, b.padded_shape[-1], sums.padded_shape[-1], scalar),
        (ceil_div(n, width), batch, 1),
        helper_local_size(device),
        phase,
    )
