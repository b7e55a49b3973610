"""Turn the numbers and flags that callers pass into plain Python values, or say what is wrong."""

from numbers import Integral, Real

import numpy as np

_FLOAT32_MAX = float(np.finfo(np.float32).max)


def as_int(name: str, value: object) -> int:
    """Accept whole floats too: pandas turns an integer column with gaps into floats."""
    if not isinstance(value, bool):
        if isinstance(value, Integral):
            return int(value)
        if isinstance(value, Real) and float(value).is_integer():
            return int(float(value))
    raise ValueError(f"{name}={value!r} is not an integer: give a whole number")


def as_int_between(name: str, value: object, low: int, high: int) -> int:
    number = as_int(name, value)
    if not low <= number <= high:
        raise ValueError(f"{name}={number} is out of range: use {low} to {high}")
    return number


def as_float(name: str, value: object) -> float:
    """The value must fit a float32, which is how kernels take it."""
    if isinstance(value, np.generic):
        value = value.item()
    if not isinstance(value, Real) or not (abs(value) <= _FLOAT32_MAX):  # type: ignore[operator]
        raise ValueError(f"{name}={value!r} is not a finite float32 number: give one such as 1.0")
    return float(value)


def as_flag(name: str, value: object) -> bool:
    if isinstance(value, Real | np.bool_) and value in (0, 1):
        return bool(value)
    raise ValueError(f"{name}={value!r} is not a flag: use True or False, or 1 or 0")


def ceil_div(value: int, divisor: int) -> int:
    return -(-value // divisor)


def round_up(value: int, multiple: int) -> int:
    return ceil_div(value, multiple) * multiple
