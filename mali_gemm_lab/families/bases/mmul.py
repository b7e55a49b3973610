"""What the kernels on Arm's matrix-multiply builtin share: their window and their limits."""

import math
from collections.abc import Iterator
from dataclasses import replace

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.families.launches.grid import exact_grid
from mali_gemm_lab.families.launches.operands import Multiply
from mali_gemm_lab.families.support.source import Macros

SIDE = 4  # the hardware's tile is SIDE x SIDE blocks
LANES = SIDE * SIDE
DEFAULT_LOCAL_SIZE: Sizes = (32, 2, 1)
_LANE_BYTES = 4


class MmulConfig(Config):
    uses_mmul = True

    m0: int
    n0: int

    def range_refusals(self) -> Iterator[str]:
        yield from super().range_refusals()
        if self.lws is not None and self.lws[0] % LANES:
            yield f"lws x={self.lws[0]} splits the 16 lanes of a multiply: use a multiple of 16"

    def has_builtin(self, device: DeviceInfo) -> bool:
        return device.has_mmul

    def depth_refusals(self, problem: Problem) -> Iterator[str]:
        k, step = problem.k, _k_step(problem)
        if k % step:
            yield f"k={k} is no multiple of {step}, and MMUL has no tail: use another family"

    def stand_in_refusals(self, values_per_lane: int, device: DeviceInfo) -> Iterator[str]:
        """The stand-in passes each lane's operands to the other lanes through local memory."""
        if self.has_builtin(device):
            return
        items = math.prod(self._stand_in_local_size())
        if items > device.max_work_group_size:
            yield (
                f"the MMUL stand-in cannot drop a local size, and {items} work-items exceed the "
                f"device's {device.max_work_group_size}: use a smaller lws"
            )
        elif (needed := _LANE_BYTES * values_per_lane * items) > device.local_memory_bytes:
            yield (
                f"the MMUL stand-in needs up to {needed} bytes of local memory and the device has "
                f"{device.local_memory_bytes}: use a smaller lws, m0 or n0"
            )

    def _stand_in_local_size(self) -> Sizes:
        return (LANES, 1, 1) if self.lws == DRIVERS_CHOICE else self.lws or DEFAULT_LOCAL_SIZE

    def blocks(self, problem: Problem) -> tuple[int, int]:
        """The m0 and n0 that the kernel is built with."""
        return self.m0, self.n0

    def mmul_multiply(
        self, file: str, kernel: str, problem: Problem, device: DeviceInfo
    ) -> Multiply:
        m0, n0 = self.blocks(problem)
        x, y, z = exact_grid(problem, m0, n0)
        window = (LANES * ceil_div(x, SIDE), ceil_div(y, SIDE), z)
        macros: Macros = {"M0": m0, "N0": n0, "EMULATE_MMUL": not self.has_builtin(device)}
        local = self.lws or DEFAULT_LOCAL_SIZE
        real = Multiply(file, kernel, macros, window, local, k_step=_k_step(problem))
        if self.has_builtin(device):
            return real
        local = self._stand_in_local_size()
        macros = macros | {"GROUP_ITEMS": math.prod(local)}
        return replace(
            real, macros=macros, local_size=local, needs_local_size=True, emulated=("mmul",)
        )


class MmulGemmConfig(MmulConfig):
    blocks_decision = "reshaped_only_rhs"

    def words_per_lane(self) -> int:
        return self.m0 + self.n0

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        yield from self.stand_in_refusals(self.words_per_lane(), device)
        yield from self.depth_refusals(job.problem)
        if (m := job.problem.m) < self.m0:
            yield f"m0={self.m0} is more than m={m}, and this kernel does not shrink it: lower m0"


def _k_step(problem: Problem) -> int:
    return LANES if problem.quantized else SIDE
