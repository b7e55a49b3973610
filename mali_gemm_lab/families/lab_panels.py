"""The lab's GEMM for CPUs: a register microkernel over packed panels, blocked for the caches."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Launch, Plan
from mali_gemm_lab.core.values import ceil_div, round_up
from mali_gemm_lab.families.bases.own_config import OwnConfig
from mali_gemm_lab.families.launches.float_plan import FLOAT_ACTIVATION, float_plan
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.launches.packing import MOVED_AS, rhs_phase
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.source import Macros, program

# A run of rows keeps its sums on the thread's stack between blocks of K, so it has a limit.
MOST_RUN_ROWS = 384
_PACKED_ROWS_PER_ITEM = 32
# Tiles that fill the 32 vector registers of AVX-512, the 16 of AVX2, and the 32 of NEON.
_AVX2_TILE, _NEON_TILE = (6, 16), (8, 12)
_TILES = (
    *((4, 96), (5, 80), (6, 64), (7, 48), (8, 48), (7, 32), (10, 32), (12, 32), (12, 16)),
    *((4, 24), _AVX2_TILE, _NEON_TILE),
)


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabPanels(OwnConfig):
    family = "lab_panels"
    kernel_files = ("lab_pack.cl", "lab_panels.cl")
    packed_operands = ("rhs",)

    m0: int = size(range(1, 17))
    n0: int = size((4, 8, 12, 16, 24, 32, 48, 64, 80, 96, 128))
    kc: int = size(range(16, 2**16 + 1))
    mc: int = size(range(16, MOST_RUN_ROWS + 1))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.kind == "cpu"

    @classmethod
    def untuned(cls, device: DeviceInfo) -> Config | None:
        m0, n0 = _AVX2_TILE if device.vector_width == 8 else _NEON_TILE
        return cls(m0=m0, n0=n0, kc=384, mc=96) if cls.made_for(device) else None

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for m0, n0 in _TILES:
            yield from valid_product(cls, m0=m0, n0=n0, kc=[128, 384, 1024], mc=[96, 384])

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        if device.kind == "gpu":
            yield "lab_panels needs a CPU's stack: on a GPU use lab_tiled or lab_direct"

    def _runs(self, job: Job, m0: int, panels: int, threads: int) -> int:
        """Into how many runs of rows to cut M: few, but so that every thread is equally busy."""
        tiles = ceil_div(job.problem.m, m0)
        runs = ceil_div(tiles, self.mc // m0)
        pieces = panels * job.problem.batch
        if pieces * runs % threads and pieces * runs < 16 * threads:
            runs = round_up(runs, threads)
        return min(runs, tiles)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        problem, operands = job.problem, Operands(job, device)
        m0, panels = min(self.m0, problem.m), ceil_div(problem.n, self.n0)
        lanes = next(w for w in (16, 8, 4) if w <= max(device.vector_width, 4) and self.n0 % w == 0)
        width: Macros = {"N0": lanes, "VECTORS": self.n0 // lanes}

        packed = Buffer("packed_b", (job.rhs_batch, panels, problem.k * self.n0), job.element)
        moving: Macros = {"T": MOVED_AS[job.element.itemsize], "ROWS": _PACKED_ROWS_PER_ITEM}
        pack = Launch(
            "lab_pack",
            program("lab_pack.cl", device, width | moving),
            "lab_pack",
            (operands.b.name, packed.name, problem.n, problem.k, job.rhs_batch),
            (ceil_div(problem.k, _PACKED_ROWS_PER_ITEM), 1, job.rhs_batch),
            (1, 1, 1),
            rhs_phase(job),
        )
        runs = self._runs(job, m0, panels, device.compute_units)
        block_depth = ceil_div(problem.k, ceil_div(problem.k, self.kc))
        # Work-items that follow one another share the larger operand's part, still in the cache.
        panels_first = int(problem.m >= problem.n)
        multiply = Multiply(
            "lab_panels.cl",
            "lab_panels",
            width | {"M0": m0, "RUN": MOST_RUN_ROWS // self.m0, "ALIGNED_N": False},
            (panels * runs, 1, problem.batch),
            (1, 1, 1),
            extra_arguments=(runs, block_depth, panels_first),
            k_step=1,
        )
        return float_plan(operands.replace_rhs(packed, pack), multiply, FLOAT_ACTIVATION)
