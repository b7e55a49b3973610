"""ACL's block sizes, global sizes and default local sizes."""

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import ceil_div

VECTOR_WIDTHS = (2, 3, 4, 8, 16)
WIDTHS = (1, *VECTOR_WIDTHS)
# ACL sets no upper limit on these two. Past them a build never ends or an index overflows.
ANY_ROWS = range(1, 65)
ANY_STRIPS = range(1, 2**20 + 1)


def shrink(width: int, extent: int) -> int:
    """The vector width that ACL uses where `width` would overrun `extent`."""
    if extent == 3 and width >= 3:
        return 3
    while width > extent:
        width //= 2
    return width


def exact_grid(problem: Problem, m0: int, n0: int) -> Sizes:
    return (ceil_div(problem.n, n0), ceil_div(problem.m, m0), problem.batch)


def power_of_two_grid(problem: Problem, m0: int, n0: int) -> Sizes:
    x, y, z = exact_grid(problem, m0, n0)
    return (1 << (x - 1).bit_length(), 1 << (y - 1).bit_length(), z)


def default_local_size(problem: Problem, n0: int) -> Sizes:
    if problem.batch > 1:
        return (4, 4, 2)
    return (2, 16, 1) if ceil_div(problem.n, n0) > 256 else (32, 4, 1)


def helper_local_size(device: DeviceInfo) -> Sizes:
    """The local size of reshapes, reductions and output stages."""
    return (128, 1, 1) if "Mali-T" in device.name else DRIVERS_CHOICE
