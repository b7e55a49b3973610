"""ACL's three matrix products on NumPy arrays: float GEMM, 8-bit GEMM and MatMul."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.job import Job, Planes
from mali_gemm_lab.core.problem import (
    FLOAT_TYPES,
    MAX_DIMENSION,
    NUMPY_TYPES,
    QUANTIZED_TYPES,
    Problem,
)
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.core.values import as_float, as_int_between
from mali_gemm_lab.ops.arrays import (
    as_array,
    as_bias,
    as_offset,
    check_inner,
    dtype_name,
    shared_rhs,
    stage_inputs,
)
from mali_gemm_lab.ops.running import ConfigChoice, run

_ANY_RANK = range(2, 65)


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
    """Compute `activation(alpha * a @ b + beta * bias)` in float32 or float16.

    Args:
        a: `[M, K]` or, with a batch axis, `[Z, M, K]`.
        b: `[K, N]`, or several such matrices, of which batch `z` uses `b[z % len(b)]`.
        config: A config or its text form. Left out, it is the best one known for the device.
        alpha: The factor of the product.
        beta: The factor of the bias.
        bias: One row `[N]`, or an array of the result's shape.
        activation: An `Activation`, or text such as "relu".
        in3d: `(H, D, pad)`, if `a` is laid out as `[Z, D, H + pad, K]`.
        out3d: `(H, D, pad)`, to get the result as `[Z, D, H + pad, N]` with zeros as padding.
        device: A device or its name. Left out, it is the default device.

    Raises:
        ConfigRefused: The config cannot run this product on this device.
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


def gemmlowp(
    a: ArrayLike,
    b: ArrayLike,
    config: ConfigChoice = None,
    *,
    a_offset: int = 0,
    b_offset: int = 0,
    bias: ArrayLike | None = None,
    requant: Requant | None = None,
    device: DeviceChoice = None,
) -> np.ndarray:
    """Compute `(a + a_offset) @ (b + b_offset) + bias` on 8-bit operands.

    Args:
        a: `[M, K]` or `[Z, M, K]`, of uint8 or int8.
        b: `[K, N]`, or several such matrices, of which batch `z` uses `b[z % len(b)]`. It has the
            type of `a`. With a per-channel `requant`, a uint8 `a` also takes int8 weights.
        config: A config or its text form. Left out, it is the best one known for the device.
        a_offset: Minus the zero point of `a`.
        b_offset: Minus the zero point of `b`.
        bias: One row `[N]` of int32.
        requant: How to scale the sums back to 8 bits.
        device: A device or its name. Left out, it is the default device.

    Returns:
        The int32 sums or, with `requant`, values of the type of `a`.
    """
    a, b = as_array("a", a), as_array("b", b)
    check_inner(a, b, a.shape[-1], b.shape[-2])
    (batch, m, k), n = (1, *a.shape)[-3:], b.shape[-1]
    inputs, b_offset = stage_inputs(n, bias, requant), as_offset("b_offset", b_offset)
    if (a.dtype, b.dtype) == (np.uint8, np.int8) and requant and requant.per_channel:
        b, b_offset = b.view(np.uint8) ^ np.uint8(128), b_offset - 128
    dtype = dtype_name(QUANTIZED_TYPES, a=a, b=b)
    job = Job(
        Problem(m, n, k, batch, dtype=dtype, bias=bias is not None),
        shared_rhs=shared_rhs(batch, b),
        a_offset=as_offset("a_offset", a_offset),
        b_offset=as_offset("b_offset", b_offset),
        requant=requant,
    )
    return run(job, config, inputs | {"a": a, "b": b}, device).reshape(*a.shape[:-1], n)


def _batch_shape(a: np.ndarray, b: np.ndarray) -> tuple[int, ...]:
    """As in ACL, a missing batch dimension counts as 1, and none is broadcast."""
    rank = max(a.ndim, b.ndim)
    a_batches, b_batches = (((1,) * rank + x.shape)[-rank:-2] for x in (a, b))
    if a_batches != b_batches:
        raise ValueError(
            f"the batch dimensions of shapes {a.shape} and {b.shape} differ: MatMul does not "
            "broadcast, so make them equal one by one, or use gemm"
        )
    return a.shape[:-2]


def matmul(
    a: ArrayLike,
    b: ArrayLike,
    config: ConfigChoice = None,
    *,
    adj_lhs: bool = False,
    adj_rhs: bool = False,
    bias: ArrayLike | None = None,
    activation: Activation | str | None = None,
    a_zero_point: int = 0,
    b_zero_point: int = 0,
    requant: Requant | None = None,
    device: DeviceChoice = None,
) -> np.ndarray:
    """Compute `activation(a @ b + bias)` as ACL's MatMul operator does.

    Args:
        a: `[..., M, K]`, with any number of batch axes.
        b: `[..., K, N]`, with the same batch axes. None is broadcast.
        config: A config or its text form. Left out, it is the best one known for the device.
        adj_lhs: `a` is stored as `[..., K, M]`.
        adj_rhs: `b` is stored as `[..., N, K]`.
        bias: One row `[N]`.
        activation: An `Activation`, or text such as "relu". In 8 bits it must be `relu`, `brelu`
            or `lu_brelu`; it clamps after `requant`, and its bounds are quantized values.
        a_zero_point: What to subtract from an 8-bit `a`.
        b_zero_point: What to subtract from an 8-bit `b`.
        requant: How to scale 8-bit sums back to 8 bits.
        device: A device or its name. Left out, it is the default device.

    Returns:
        Floats of the operands' type. 8-bit operands give int32 or, with `requant`, their own type.
    """
    a, b = as_array("a", a, _ANY_RANK), as_array("b", b, _ANY_RANK)
    m, k = a.shape[-2:][:: -1 if adj_lhs else 1]
    b_inner, n = b.shape[-2:][:: -1 if adj_rhs else 1]
    check_inner(a, b, k, b_inner)
    batches = _batch_shape(a, b)
    problem = Problem(
        *(m, n, k, math.prod(batches)),
        dtype=dtype_name(NUMPY_TYPES, a=a, b=b),
        bias=bias is not None,
        activation=activation,
        op="matmul",
        adj_lhs=adj_lhs,
        adj_rhs=adj_rhs,
    )
    if problem.quantized:
        inputs = stage_inputs(n, bias, requant)
        if requant is None and problem.activation and problem.activation.name != "identity":
            raise ValueError("an 8-bit activation clamps the requantised result: give requant too")
        job = Job(
            problem,
            a_offset=-as_offset("a_zero_point", a_zero_point),
            b_offset=-as_offset("b_zero_point", b_zero_point),
            requant=requant.clamped_by(problem.activation, a.dtype) if requant else None,
        )
    elif np.any(a_zero_point) or np.any(b_zero_point) or requant:
        raise ValueError(f"zero points and requant are for 8-bit types, not {a.dtype}: drop them")
    else:
        job, inputs = Job(problem), {} if bias is None else {"bias": as_bias(bias, a.dtype, [(n,)])}
    return run(job, config, inputs | {"a": a, "b": b}, device).reshape(*batches, m, n)
