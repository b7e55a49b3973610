"""ACL's two reshape kernels on NumPy arrays."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.backends import devices
from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.config import Parameter
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.values import as_flag, as_int
from mali_gemm_lab.families.launches.grid import ANY_STRIPS, VECTOR_WIDTHS, WIDTHS
from mali_gemm_lab.families.launches.packing import LhsPacking, RhsPacking
from mali_gemm_lab.ops.arrays import as_array
from mali_gemm_lab.ops.running import run_plan


def _sizes(**given: tuple[object, Sequence[int]]) -> tuple[int, int, int]:
    """Each size as an integer, refusing all that are not among their allowed values."""
    width, k0, strips = (as_int(name, value) for name, (value, _) in given.items())
    reasons = [
        f"{name}={value} is not allowed: {Parameter(int, None, allowed).remedy()}"
        for (name, (_, allowed)), value in zip(given.items(), (width, k0, strips), strict=True)
        if value not in allowed
    ]
    if reasons:
        raise ConfigRefused(f"cannot reshape: {'; '.join(reasons)}", reasons)
    return width, k0, strips


def _source(name: str, value: ArrayLike) -> tuple[np.ndarray, Buffer]:
    array = as_array(name, value)
    if array.dtype.itemsize not in (1, 2, 4):
        raise ValueError(f"{name} is {array.dtype}: convert it to a type of 1, 2 or 4 bytes")
    return array, Buffer(name, (1, *array.shape)[-3:], array.dtype)


def reshape_lhs(
    a: ArrayLike,
    m0: int = 4,
    k0: int = 4,
    v0: int = 1,
    interleave: bool = False,
    transpose: bool = False,
    *,
    device: DeviceChoice = None,
) -> np.ndarray:
    """Pack a left operand as ACL does: in M0 x K0 blocks, with V0 strips of them to a row.

    `a` is `[M, K]` or `[Z, M, K]`, of any type of 1, 2 or 4 bytes. With `interleave` the strips
    take turns vector by vector, and `transpose` transposes each block. Unused cells are zero.
    """
    flags = as_flag("interleave", interleave), as_flag("transpose", transpose)
    rows = (2, 3, 4, 8) if transpose else range(2, 9)
    packing = LhsPacking(*_sizes(m0=(m0, rows), k0=(k0, WIDTHS), v0=(v0, ANY_STRIPS)), *flags)
    array, source = _source("a", a)
    batch, m, k = source.shape
    dst = replace(packing.buffer(batch, m, k, source.dtype), name="dst")
    chosen = devices.device(device)
    plan = Plan((source, dst), (packing.launch(source, dst, m, chosen.info),))
    packed = run_plan(plan, {"a": array}, chosen)
    return packed if array.ndim == 3 else packed[0]


def reshape_rhs(
    b: ArrayLike,
    n0: int = 4,
    k0: int = 4,
    h0: int = 1,
    interleave: bool = False,
    transpose: bool = False,
    *,
    device: DeviceChoice = None,
) -> np.ndarray:
    """Pack a right operand as ACL does: in K0 x N0 blocks, with H0 strips of them to a row.

    `b` is `[K, N]` or `[Z, K, N]`. The rest is as in `reshape_lhs`.
    """
    flags = as_flag("interleave", interleave), as_flag("transpose", transpose)
    depths = VECTOR_WIDTHS if transpose else WIDTHS
    packing = RhsPacking(*_sizes(n0=(n0, WIDTHS), k0=(k0, depths), h0=(h0, ANY_STRIPS)), *flags)
    array, source = _source("b", b)
    batch, k, n = source.shape
    dst = replace(packing.buffer(batch, n, k, source.dtype), name="dst")
    chosen = devices.device(device)
    plan = Plan((source, dst), (packing.launch(source, dst, chosen.info),))
    packed = run_plan(plan, {"b": array}, chosen)
    return packed if array.ndim == 3 else packed[0]
