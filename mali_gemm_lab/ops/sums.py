"""The row and column reductions of an 8-bit product on NumPy arrays."""

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.backends import devices
from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.plan import Buffer, Plan
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.core.requant import INT32_RANGE
from mali_gemm_lab.core.values import as_flag, as_int_between
from mali_gemm_lab.families.launches import reductions
from mali_gemm_lab.families.launches.dot8 import Dot8
from mali_gemm_lab.ops.arrays import as_array, dtype_name
from mali_gemm_lab.ops.running import run_plan


def _buffers(name: str, array: np.ndarray, kept_axis: int) -> tuple[Buffer, Buffer]:
    dtype_name(QUANTIZED_TYPES, **{name: array})
    shape = (1, *array.shape)[-3:]
    sums = Buffer("dst", (shape[0], shape[kept_axis]), reductions.INT32)
    return Buffer(name, shape, array.dtype), sums


def _factor(scalar: int | None) -> int:
    return 1 if scalar is None else as_int_between("scalar", scalar, *INT32_RANGE)


def row_sums(
    a: ArrayLike, scalar: int | None = None, dot8: bool = False, *, device: DeviceChoice = None
) -> np.ndarray:
    """Sum each row of an 8-bit `a` as int32, times `scalar`. `dot8` uses that builtin."""
    a, chosen = as_array("a", a), devices.device(device)
    buffers = _buffers("a", a, kept_axis=1)
    form = Dot8.chosen(as_flag("dot8", dot8), chosen.info)
    launch = reductions.row_sums(*buffers, chosen.info, form, _factor(scalar))
    return run_plan(Plan(buffers, (launch,)), {"a": a}, chosen).reshape(a.shape[:-1])


def col_sums(b: ArrayLike, scalar: int | None = None, *, device: DeviceChoice = None) -> np.ndarray:
    """Sum each column of an 8-bit `b` as int32, times `scalar`."""
    b, chosen = as_array("b", b), devices.device(device)
    buffers = _buffers("b", b, kept_axis=2)
    launch = reductions.col_sums(*buffers, chosen.info, scalar=_factor(scalar))
    return run_plan(Plan(buffers, (launch,)), {"b": b}, chosen).reshape(*b.shape[:-2], -1)
