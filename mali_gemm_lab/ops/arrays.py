"""Check the arrays that callers pass, and say what is wrong with them."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from mali_gemm_lab.core.problem import NUMPY_TYPES
from mali_gemm_lab.core.requant import INT32_RANGE, Requant
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.families.launches.reductions import INT32


def as_array(name: str, value: ArrayLike, ranks: Collection[int] = (2, 3)) -> np.ndarray:
    array = np.asarray(value)
    if array.ndim not in ranks:
        wanted = " or ".join(map(str, ranks)) if len(ranks) < 4 else f"at least {min(ranks)}"
        raise ValueError(f"{name} has shape {array.shape}: give it {wanted} axes")
    if array.size == 0:
        raise ValueError(f"{name} is empty (shape {array.shape}): every axis needs an element")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def dtype_name(allowed: Collection[str], **arrays: np.ndarray) -> str:
    """The lab's name for the type that all the arrays share."""
    for name in allowed:
        if all(array.dtype == NUMPY_TYPES[name] for array in arrays.values()):
            return name
    found = " and ".join(f"{name} is {array.dtype}" for name, array in arrays.items())
    if {array.dtype.name for array in arrays.values()} == {"uint8", "int8"}:
        # A plain astype would wrap the values and give a wrong product.
        raise ValueError(
            f"{found}: bring them to one type by adding 128 to the int8 values and to their zero "
            "point, then using astype(np.uint8)"
        )
    wanted = " or ".join(str(NUMPY_TYPES[name]) for name in allowed)
    raise ValueError(f"{found}: convert with astype to one type, {wanted}")


def check_inner(a: np.ndarray, b: np.ndarray, a_inner: int, b_inner: int) -> None:
    if a_inner != b_inner:
        raise ValueError(
            f"cannot multiply shapes {a.shape} and {b.shape}: "
            f"the inner dimensions are {a_inner} and {b_inner}, and must be equal"
        )


def shared_rhs(batch: int, b: np.ndarray) -> int:
    """How many matrices of b the batches use in turn."""
    count = len(b) if b.ndim == 3 else 1
    if count > batch:
        raise ValueError(f"b has {count} matrices and a only {batch}: give b at most as many")
    return count


def as_bias(bias: ArrayLike, dtype: np.dtype, shapes: Collection[tuple[int, ...]]) -> np.ndarray:
    array = np.asarray(bias)
    if array.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"bias has shape {array.shape}: give it shape {wanted}")
    if array.dtype.kind not in "fiu" or (
        dtype.kind == "i" and (array != array.astype(dtype)).any()
    ):
        raise ValueError(f"bias is {array.dtype} with values that {dtype} lacks: give {dtype}")
    return array.astype(dtype)


def as_offset(name: str, value: object) -> int:
    return as_int_between(name, value, -INT32_RANGE[1], INT32_RANGE[1])


def stage_inputs(n: int, bias: ArrayLike | None, requant: Requant | None) -> dict[str, np.ndarray]:
    inputs = {} if bias is None else {"bias": as_bias(bias, INT32, [(n,)])}
    if not isinstance(requant, Requant | None):
        raise ValueError(
            f"requant={requant!r} is not a Requant: use lab.Requant(multiplier, shift)"
        )
    if requant and requant.per_channel:
        for name in ("multiplier", "shift"):
            values = np.asarray(getattr(requant, name), INT32)
            if values.size not in (1, n):
                raise ValueError(f"{name} has {values.size} values: give one, or N={n}")
            inputs[name] = np.broadcast_to(values, n)
    return inputs
