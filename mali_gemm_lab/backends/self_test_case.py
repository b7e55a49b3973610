"""The small product that every device must get right before the lab uses it."""

from collections.abc import Callable

import numpy as np

from mali_gemm_lab.core.plan import Buffer, Launch, Plan, Program
from mali_gemm_lab.families.support.source import kernel_source
from mali_gemm_lab.measuring.execution import execute
from mali_gemm_lab.measuring.executor import BuildFailed, Executor

KERNEL_FILE = "self_test.cl"
_WIDTHS = (2, 3, 4, 8, 16)


def fault_of(executor: Executor, rebuild: Callable[[Program], object] = bool) -> str:
    """What the device got wrong, or nothing. Raises DriverError if the kernel does not run."""
    rng = np.random.default_rng(0)
    x, y, z = floats = rng.integers(-99, 100, (3, 16)).astype(np.float32)
    octets = rng.integers(0, 256, (2, 16), np.uint8)
    signed, unsigned = octets[0].view(np.int8).astype(int), octets[1].astype(int)
    chosen = np.where(x < z, abs(z), np.maximum(x, y))
    rows = np.array([x * y + z, chosen, signed * unsigned, np.clip(signed + unsigned, 0, 255)])
    expected = np.array([rows * (np.arange(16) < width) for width in _WIDTHS], np.float32)

    arrays = {"a": floats, "b": octets, "dst": expected}
    buffers = tuple(Buffer(name, array.shape, array.dtype) for name, array in arrays.items())
    program = Program(kernel_source(KERNEL_FILE))
    launch = Launch("self_test", program, "self_test", tuple(arrays), (1, 1, 1))
    try:
        rebuild(program)
        answer = execute(executor, Plan(buffers, (launch,)), {"a": floats, "b": octets})
    except BuildFailed as error:
        return f"cannot build a test kernel ({str(error).strip().splitlines()[0]})"
    right = (answer == expected).all(axis=(1, 2))
    wrong = ", ".join(str(width) for width, ok in zip(_WIDTHS, right, strict=True) if not ok)
    return wrong and f"computes wrong numbers with vectors of {wrong} elements"
