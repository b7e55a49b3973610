"""The output stage of an 8-bit product, as kernels/stage.h takes it, fused or on its own."""

from dataclasses import dataclass

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Launch
from mali_gemm_lab.core.values import ceil_div, round_up
from mali_gemm_lab.families.launches.grid import helper_local_size, shrink
from mali_gemm_lab.families.launches.reductions import INT32
from mali_gemm_lab.families.support.source import Macros, program

_C_TYPES = {"int32": "int", "uint8": "uchar", "int8": "char"}
_ARRAYS = ("sum_col", "sum_row", "bias", "multiplier", "shift")


@dataclass(frozen=True)
class Stage:
    """`job`'s offsets, bias and requantisation, in a kernel whose blocks are `width` wide."""

    job: Job
    width: int
    reads_sums: bool = True  # MatMul forms the row and column sums itself

    @classmethod
    def separate(cls, job: Job) -> "Stage":
        return cls(job, shrink(4, job.problem.n))

    @property
    def does_nothing(self) -> bool:
        job = self.job
        return not (job.a_offset or job.b_offset or job.problem.bias or job.requant)

    def buffers(self) -> dict[str, Buffer]:
        job, problem = self.job, self.job.problem
        per_channel = bool(job.requant and job.requant.per_channel)
        pitch = round_up(problem.n, self.width)
        needed = (
            (self.reads_sums and job.a_offset, (job.rhs_batch, problem.n), pitch),
            (self.reads_sums and job.b_offset, (problem.batch, problem.m), None),
            *((wanted, (problem.n,), pitch) for wanted in (problem.bias, per_channel, per_channel)),
        )
        return {
            name: Buffer(name, shape, INT32, padded)
            for name, (wanted, shape, padded) in zip(_ARRAYS, needed, strict=True)
            if wanted
        }

    def macros(self) -> Macros:
        job = self.job
        return {
            "DST_T": _C_TYPES[job.result_element.name],
            "A_OFFSET": job.a_offset != 0,
            "B_OFFSET": job.b_offset != 0,
            "BIAS": job.problem.bias,
            "REQUANT": 1 + job.requant.per_channel if job.requant else 0,
        }

    def arguments(self, placeholder: str) -> tuple[str | int, ...]:
        """The values of STAGE_PARAMS. An array that is never read takes any buffer."""
        job, requant, buffers = self.job, self.job.requant, self.buffers()
        k_offset = (job.problem.k * job.a_offset * job.b_offset + 2**31) % 2**32 - 2**31
        rescaling = (0, 0, 0, 0, 0)
        if requant:
            multiplier, shift = (int(np.ravel(x)[0]) for x in (requant.multiplier, requant.shift))
            rescaling = (multiplier, shift, requant.offset, *requant.bounds(job.element))
        arrays = (name if name in buffers else placeholder for name in _ARRAYS)
        return (*arrays, job.a_offset, job.b_offset, k_offset, *rescaling)

    def launch(self, mm: Buffer, dst: Buffer, device: DeviceInfo) -> Launch:
        batch, m, n = mm.shape
        kernel = "gemmlowp_offset_contribution"
        return Launch(
            kernel + ("_quantize_down_fixedpoint" if self.job.requant else ""),
            program("output_stage.cl", device, self.macros() | {"N0": self.width}),
            kernel,
            (mm.name, dst.name, m, n, batch, self.job.rhs_batch, *self.arguments(mm.name)),
            (ceil_div(n, self.width), m, batch),
            helper_local_size(device),
        )
