"""The lab's GEMM for 4-bit weights, from one token's decode to a prompt's prefill."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, choice, flag, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.bases.own_config import lanes_of, vector_registers
from mali_gemm_lab.families.bases.q4_config import Q4Config
from mali_gemm_lab.families.bases.sliced_config import POWERS_OF_TWO, SlicedConfig
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.source import Macros

_MOST_ROWS_TO_SCALE_LATE = 4
_CPU_CHAINS = 4  # with fewer, a CPU waits for each multiply-add to end
# Blocks of M0 x N0 x K0 that fit in a Mali's registers under Mesa's compiler.
LEAN_BLOCKS = ((1, 1, 32), (1, 2, 32), (1, 4, 32), (2, 4, 16), (4, 2, 8), (4, 4, 4), (8, 2, 4))
_WAYS = ["convert", "mantissa"]


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabQ4(Q4Config, SlicedConfig):
    family = "lab_q4"
    kernel_files = ("lab_q4_pack.cl", "lab_q4.cl", "lab_reduce.cl")
    general_purpose = True

    m0: int = size(range(1, 17))
    n0: int = size((1, 2, 4, 8, 12, 16, 24, 32, 48, 64))
    k0: int = size((4, 8, 16, 32))
    wm: int = size(range(1, 257))
    wn: int = size(range(1, 257))
    slices: int = size(POWERS_OF_TWO)
    fill: int = size(range(65))
    unpack: str = choice(_WAYS)
    load_early: bool = flag()

    @classmethod
    def untuned(cls, problem: Problem, device: DeviceInfo) -> Config | None:
        rows = min(1 << (problem.m - 1).bit_length(), 8)
        if device.kind == "cpu":
            lanes = device.lanes
            if rows <= 2:
                return cls(m0=rows, n0=lanes, k0=32, unpack="mantissa")
            rows = min(rows, vector_registers(device) // 4)
            return cls(m0=rows, n0=2 * lanes, k0=32 if rows < 8 else 8)
        if device.is_mali:
            m0, n0, k0 = max(block for block in LEAN_BLOCKS if block[0] == min(rows, 4))
            return cls(m0=m0, n0=n0, k0=k0, wn=64, fill=16)
        return None

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        # For CPUs, a group is one work-item.
        blocks = {"n0": [4, 8, 16, 32, 48, 64], "unpack": _WAYS}
        yield from valid_product(cls, m0=[1, 2, 4], k0=32, **blocks)
        yield from valid_product(cls, m0=[4, 6, 8, 10], k0=8, **blocks)
        # A Mali has no fast local memory, so the first two split K only between work-groups.
        for m0, n0, k0 in LEAN_BLOCKS:
            for wn, slices, fill in ((16, 1, [0, 16, 64]), (64, 1, [0, 4, 16]), (16, 8, 0)):
                yield from valid_product(cls, m0=m0, n0=n0, k0=k0, wn=wn, slices=slices, fill=fill)
        wide = {"unpack": "mantissa", "load_early": [False, True], "fill": [0, 4]}
        for wn, slices in ((2, 64), (4, 32), (4, 64), (8, 16), (8, 32), (16, 8), (32, 4)):
            team = {"wn": wn, "slices": slices}
            yield from valid_product(cls, m0=[1, 2, 4, 8], n0=4, k0=32, **team, **wide)
        for wm, wn in ((4, 32), (8, 16)):
            yield from valid_product(cls, m0=8, n0=[4, 8], k0=8, wm=wm, wn=wn, **wide)

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        # Each further tile of rows reads all the weights again.
        if not min(problem.m, 4) <= self.m0 < 2 * problem.m or self.m0 * self.wm > 4 * problem.m:
            return False
        if device.kind == "cpu":
            vectors, rest = divmod(self.n0, device.lanes)
            fits = vectors <= 4 and (self.m0 + 2) * vectors <= vector_registers(device)
            return self.group == 1 and fits and not rest
        is_lean = (self.m0, self.n0, self.k0) in LEAN_BLOCKS and self.unpack == "convert"
        return self.group > 1 and (is_lean or not device.is_mali)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        problem, is_cpu = job.problem, device.kind == "cpu"
        m0, lanes = self.block_rows(problem), lanes_of(self.n0, device)
        # That subtraction is exact only for a whole zero point.
        mantissa = self.unpack == "mantissa" and not job.float_zero_points
        late, vectors = mantissa and m0 <= _MOST_ROWS_TO_SCALE_LATE, self.n0 // lanes
        macros: Macros = {
            "M0": m0,
            "N0": lanes,
            "VECTORS": vectors,
            "K0": self.k0,
            "WM": self.wm,
            "WN": self.wn,
            "SLICES": self.slices,
            "MANTISSA": mantissa,
            "LOAD_EARLY": self.load_early,
            "PAST_CACHE": device.has_ampere_ptx and self.wm == 1 and lanes == 4,
            "SCALE_LATE": late,
            "CHAINS": max(1, _CPU_CHAINS // (m0 * vectors)) if late and is_cpu else 1,
            # A CPU multiplies by a single number straight from memory.
            "ALIGNED_K": problem.k % 4 == 0 and not is_cpu,
            "RAGGED_K": problem.k % self.k0 != 0,
        }
        return self.packed_plan(job, device, macros)
