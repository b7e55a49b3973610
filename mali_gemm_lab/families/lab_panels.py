"""The lab's GEMM for CPUs: a register microkernel over packed panels, blocked for the caches."""

from collections.abc import Iterator
from dataclasses import dataclass

from mali_gemm_lab.core.config import Config, size
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Buffer, Launch, Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import ceil_div, round_up
from mali_gemm_lab.families.bases.own_config import OwnConfig, lanes_of, vector_registers
from mali_gemm_lab.families.launches.float_plan import FLOAT_ACTIVATION, float_plan
from mali_gemm_lab.families.launches.operands import Multiply, Operands
from mali_gemm_lab.families.launches.packing import MOVED_AS, rhs_phase
from mali_gemm_lab.families.support.configs import valid_product
from mali_gemm_lab.families.support.registry import register
from mali_gemm_lab.families.support.source import Macros, program

# A run of rows keeps its sums on the thread's stack between blocks of K, so it has a limit.
MOST_RUN_ROWS = 384
_PACKED_ROWS_PER_ITEM = 32
# The rows and vectors of tiles that fill so many vector registers, the usual one first.
_TILES = {
    32: ((6, 4), (4, 6), (5, 5), (7, 3), (8, 3), (7, 2), (10, 2), (12, 2), (12, 1)),
    16: ((6, 2), (4, 3), (5, 2), (12, 1)),
}


def _cycles(problem: Problem, tile: tuple[int, int], lanes: int) -> float:
    """A rough price for one step of K, with the work that partial tiles waste."""
    rows, vectors = min(tile[0], problem.m), tile[1]
    multiplies, loads, latency = rows * vectors / 2, (rows + vectors) / 2, 4
    tiles = ceil_div(problem.m, rows) * ceil_div(problem.n, vectors * lanes)
    return tiles * (max(multiplies, loads, latency) + loads / 4)


@register
@dataclass(frozen=True, kw_only=True, repr=False)
class LabPanels(OwnConfig):
    family = "lab_panels"
    kernel_files = ("lab_pack.cl", "lab_panels.cl")
    packed_operands = ("rhs",)

    m0: int = size(range(1, 17))
    n0: int = size((4, 8, 12, 16, 20, 24, 32, 48, 64, 80, 96, 128))
    kc: int = size(range(16, 2**16 + 1))
    mc: int = size(range(16, MOST_RUN_ROWS + 1))

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        return device.kind == "cpu"

    @classmethod
    def untuned(cls, problem: Problem, device: DeviceInfo) -> Config | None:
        if not cls.made_for(device):
            return None
        lanes = device.lanes
        tiles = _TILES[vector_registers(device)]
        m0, vectors = min(tiles, key=lambda tile: _cycles(problem, tile, lanes))
        return cls(m0=m0, n0=vectors * lanes, kc=1024, mc=384)

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        for lanes, registers in ((16, 32), (8, 16), (4, 32)):
            for m0, vectors in _TILES[registers]:
                blocks = {"m0": m0, "n0": vectors * lanes}
                yield from valid_product(cls, **blocks, kc=[128, 384, 1024], mc=[96, 384])

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        return (self.m0, self.n0 / device.lanes) in _TILES[vector_registers(device)]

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
        lanes = lanes_of(self.n0, device)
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
        rows: Macros = {"M0": m0, "RUN": MOST_RUN_ROWS // self.m0, "FEW_ROWS": 1 < problem.m == m0}
        multiply = Multiply(
            "lab_panels.cl",
            "lab_panels",
            width | rows | {"ALIGNED_N": False},
            (panels * runs, 1, problem.batch),
            (1, 1, 1),
            extra_arguments=(runs, block_depth, panels_first),
            k_step=1,
        )
        return float_plan(operands.replace_rhs(packed, pack), multiply, FLOAT_ACTIVATION)
