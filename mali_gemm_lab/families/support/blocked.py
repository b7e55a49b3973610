"""What ACL's GEMM families share: each work-item computes one M0 x N0 block of the result."""

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.support.grid import default_local_size, power_of_two_grid
from mali_gemm_lab.families.support.operands import Multiply
from mali_gemm_lab.families.support.source import Macros


class BlockedConfig(Config):
    """Subclasses declare these as parameters, each with its own limits."""

    m0: int
    n0: int
    k0: int

    def multiply(self, file: str, kernel: str, problem: Problem) -> Multiply:
        """The kernel with ACL's work sizes. Packing an operand adds the macros of its blocks."""
        m0, macros = self.m0, Macros()
        if "lhs" not in self.packed_operands:
            m0 = macros["M0"] = min(self.m0, problem.m)
        if "rhs" not in self.packed_operands:
            macros |= {"N0": self.n0, "K0": self.k0}
        local_size = self.lws or default_local_size(problem, self.n0)
        return Multiply(file, kernel, macros, power_of_two_grid(problem, m0, self.n0), local_size)
