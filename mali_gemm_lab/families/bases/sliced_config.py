"""What the families share whose work-items take turns along K, as kernels/lab_slices.h."""

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.bases.grouped_config import FLOAT_BYTES, GroupedConfig
from mali_gemm_lab.families.support.source import Macros

POWERS_OF_TWO = tuple(2**power for power in range(9))


class SlicedConfig(GroupedConfig):
    def block_rows(self, problem: Problem) -> int:
        return min(self.m0, problem.m)

    def block_macros(self, problem: Problem) -> Macros:
        return {
            "M0": self.block_rows(problem),
            "N0": self.n0,
            "K0": self.k0,
            "WM": self.wm,
            "WN": self.wn,
            "SLICES": self.slices,
        }

    def least_local_bytes(self, problem: Problem) -> int:
        sums = self.block_rows(problem) * self.n0 * self.group
        return FLOAT_BYTES * sums if self.slices > 1 else 0
