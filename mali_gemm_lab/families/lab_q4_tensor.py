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

# Four work-items share each column. Where `wm` is less, the others take parts of the same rows.
_SHARERS = 4
_STAND_IN_BYTES = 24  # for each work-item


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabQ4Tensor(Q4Config):
    family = "lab_q4_tensor"
    kernel_files = ("lab_q4_pack.cl", "lab_q4_tensor.cl", "lab_reduce.cl")

    m0: int = size((2, 4, 8))
    n0: int = size((4, 8, 16))
    k0: int = size((32, 64))
    wm: int = size((4, 2, 1))
    wn: int = size((8, 16, 32, 64))
    slices: int = size((1, 2, 4, 8))
    fill: int = size(range(65))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.has_ampere_ptx

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for wn, slices in ((8, 4), (8, 8), (16, 2), (16, 4)):
            group = {"wm": [1, 2, 4], "wn": wn, "slices": slices, "fill": [0, 2, 4, 8]}
            for n0, k0 in ((4, 32), (4, 64), (8, 32), (8, 64), (16, 32)):
                yield from valid_product(cls, n0=n0, k0=k0, **group)
        for wn, slices in ((8, 4), (16, 2), (16, 4), (32, 1)):
            group = {"wn": wn, "slices": slices, "fill": [0, 2, 4]}
            for m0, n0 in ((4, 4), (4, 8), (4, 16), (8, 4), (8, 8)):
                yield from valid_product(cls, m0=m0, n0=n0, **group)

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        # Each further tile of rows reads all the weights again.
        return min(problem.m, 8) <= self.tile[0] < 2 * problem.m

    @property
    def group(self) -> int:
        return _SHARERS * self.wn * self.slices

    @property
    def _teams(self) -> int:
        return self.slices * _SHARERS // self.wm

    def least_local_bytes(self, problem: Problem) -> int:
        sums = self.m0 * self.n0 if self._teams > 1 else 0
        return (FLOAT_BYTES * sums + _STAND_IN_BYTES) * self.group

    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        if self.m0 > 2 and self.wm < _SHARERS:
            yield f"m0={self.m0} needs wm={_SHARERS}: raise wm before m0"

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if job.float_zero_points:
            yield f"{self.family} takes only zero points of four bits: use lab_q4 for floats"

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        macros: Macros = {
            "M0": self.m0,
            "N0": 4,
            "VECTORS": self.n0 // 4,
            "K0": self.k0,
            "WM": self.wm,
            "WN": self.wn,
            "SLICES": self._teams,
            "ALIGNED_K": job.problem.k % 4 == 0,
            "PAST_CACHE": device.has_ampere_ptx,
            "EMULATE_MMA": not device.has_ampere_ptx,
        }
        plan = self.packed_plan(job, device, macros)
        return plan if device.has_ampere_ptx else replace(plan, emulated=("tensor_cores",))
