"""What the families share whose work-items take turns along K, as kernels/lab_slices.h."""

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.bases.grouped_config import FLOAT_BYTES, GroupedConfig

POWERS_OF_TWO = tuple(2**power for power in range(9))


class SlicedConfig(GroupedConfig):
    def block_rows(self, problem: Problem) -> int:
        return min(self.m0, problem.m)

    def least_local_bytes(self, problem: Problem) -> int:
        sums = self.block_rows(problem) * self.n0 * self.group
        return FLOAT_BYTES * sums if self.slices > 1 else 0
