"""The lab's GEMM for 4-bit weights on NVIDIA's tensor cores, for two rows or more."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.bases.grouped_config import FLOAT_BYTES
from mali_gemm_lab.families.bases.q4_config import Q4Config
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.source import Macros

_WARP = 32
_MMA_ROWS = 8


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabQ4Tensor(Q4Config):
    """Its blocks and its `wn` count whole warps, where the other families count work-items."""

    family = "lab_q4_tensor"
    kernel_files = ("lab_q4_pack.cl", "lab_q4_tensor.cl", "lab_reduce.cl")
    wm = 1

    m0: int = size((2, 4, 8, 16, 32))
    n0: int = size((32, 64, 128))
    k0: int = size((32, 64))
    wn: int = size((1, 2, 4, 8))
    slices: int = size((1, 2, 4, 8))
    fill: int = size(range(65))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.has_ampere_ptx

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for wn, slices in ((1, 4), (1, 8), (2, 2), (2, 4)):
            group = {"wn": wn, "slices": slices, "fill": [0, 2, 4, 8]}
            for n0, k0 in ((32, 32), (32, 64), (64, 32), (64, 64), (128, 32)):
                yield from valid_product(cls, m0=[2, 4, 8], n0=n0, k0=k0, **group)
        for wn, slices in ((1, 4), (2, 2), (2, 4), (4, 1)):
            group = {"wn": wn, "slices": slices, "fill": [0, 2, 4]}
            for m0, n0 in ((16, 32), (16, 64), (16, 128), (32, 32), (32, 64)):
                yield from valid_product(cls, m0=m0, n0=n0, **group)

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        # Each further tile of rows reads all the weights again.
        return min(problem.m, _MMA_ROWS) <= self.m0 < 2 * problem.m

    @property
    def group(self) -> int:
        return _WARP * self.wn * self.slices

    def least_local_bytes(self, problem: Problem) -> int:
        sums = max(self.m0, _MMA_ROWS) * self.n0 * self.wn * self.slices
        return FLOAT_BYTES * sums if self.slices > 1 or self.m0 < _MMA_ROWS else 0

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if job.float_zero_points:
            yield f"{self.family} takes only zero points of four bits: use lab_q4 for floats"

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        rows = min(self.m0, _MMA_ROWS)
        macros: Macros = {
            "M0": self.m0,
            "N0": 4,
            "VECTORS": self.n0 // _WARP,
            "K0": self.k0,
            "WM": rows // 2,
            "WN": 8 * self.wn,
            "SLICES": self.slices * _MMA_ROWS // rows,
            "ALIGNED_K": job.problem.k % 4 == 0,
            "PAST_CACHE": device.has_ampere_ptx,
            "EMULATE_MMA": not device.has_ampere_ptx,
        }
        plan = self.packed_plan(job, device, macros)
        return plan if device.has_ampere_ptx else replace(plan, emulated=("tensor_cores",))
