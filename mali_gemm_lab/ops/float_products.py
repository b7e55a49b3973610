"""Float GEMM on NumPy arrays."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.job import Job, Planes
from mali_gemm_lab.core.problem import FLOAT_TYPES, MAX_DIMENSION, Problem
from mali_gemm_lab.core.values import as_float, as_int_between
from mali_gemm_lab.ops.arrays import as_array, as_bias, check_inner, dtype_name, shared_rhs
from mali_gemm_lab.ops.running import ConfigChoice, DeviceChoice, run


def _planes(name: str, value: Sequence[int] | None) -> Planes | None:
    if value is None:
        return None
    if np.shape(value) != (3,):
        raise ValueError(f"{name}={value!r} is not three numbers: give (height, depth, pad)")
    sizes = zip(Planes._fields, value, (1, 1, 0), strict=True)
    return Planes(
        *(as_int_between(f"{name} {key}", v, low, MAX_DIMENSION) for key, v, low in sizes)
    )


def _rows_of(a: np.ndarray, in3d: Planes | None, out3d: Planes | None) -> int:
    if in3d and a.shape[-3:-1] != (in3d.depth, in3d.height + in3d.pad):
        expected = f"[Z, {in3d.depth}, {in3d.height + in3d.pad}, K]"
        raise ValueError(f"a has shape {a.shape}: with in3d={tuple(in3d)} it must be {expected}")
    m = in3d.height * in3d.depth if in3d else a.shape[-2]
    if out3d and out3d.height * out3d.depth != m:
        raise ValueError(f"out3d={tuple(out3d)} does not fit: height times depth must be M={m}")
    return m


def gemm(
    a: ArrayLike,
    b: ArrayLike,
    config: ConfigChoice = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    bias: ArrayLike | None = None,
    activation: Activation | str | None = None,
    in3d: Sequence[int] | None = None,
    out3d: Sequence[int] | None = None,
    device: DeviceChoice = None,
) -> np.ndarray:
    """`activation(alpha * a @ b + beta * bias)` in float32 or float16.

    Batch `z` uses `b[z % len(b)]`. `bias` is one row or has the result's shape. With
    `in3d=(H, D, pad)`, `a` is `[Z, D, H + pad, K]`; `out3d` lays the result out likewise.
    """
    a_planes, dst_planes = _planes("in3d", in3d), _planes("out3d", out3d)
    a, b = as_array("a", a, (3, 4) if a_planes else (2, 3)), as_array("b", b)
    check_inner(a, b, a.shape[-1], b.shape[-2])
    batch_axis = a.shape[: -3 if a_planes else -2]
    batch = batch_axis[0] if batch_axis else 1
    m, (k, n) = _rows_of(a, a_planes, dst_planes), b.shape[-2:]
    dtype = dtype_name(FLOAT_TYPES, a=a, b=b)

    inputs = {"a": a, "b": b}
    if bias is not None:
        full_shapes = [] if a_planes or dst_planes else [(*batch_axis, m, n)]
        inputs["bias"] = as_bias(bias, a.dtype, [(n,), *full_shapes])
    job = Job(
        Problem(m, n, k, batch, dtype=dtype, bias=bias is not None, activation=activation),
        alpha=as_float("alpha", alpha),
        beta=as_float("beta", beta),
        full_bias=bias is not None and inputs["bias"].ndim > 1,
        shared_rhs=shared_rhs(batch, b),
        in3d=a_planes,
        out3d=dst_planes,
    )
    dst = run(job, config, inputs, device)
    if dst_planes:
        return dst.reshape(batch, dst_planes.depth, dst_planes.height + dst_planes.pad, n)
    return dst.reshape(*batch_axis, m, n)
