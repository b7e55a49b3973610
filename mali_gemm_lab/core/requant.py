"""ACL's fixed-point requantisation of int32 sums to 8 bits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.values import as_float, as_int_between

INT32_RANGE = (-(2**31), 2**31 - 1)
CLAMPING_ACTIVATIONS = ("identity", "relu", "brelu", "lu_brelu")


def _per_column(name: str, values: object, low: int, high: int) -> int | tuple[int, ...]:
    array = np.asarray(values)
    if array.ndim > 1 or array.size == 0:
        raise ValueError(f"{name} has shape {array.shape}: give one value, or one per column")
    numbers = tuple(as_int_between(name, value, low, high) for value in array.ravel().tolist())
    return numbers[0] if len(numbers) == 1 else numbers


@dataclass(frozen=True)
class Requant:
    """How the int32 sums of an 8-bit product become 8-bit results, in ACL's fixed-point form.

    Args:
        multiplier: Each sum is scaled by `multiplier / 2**31`. Give one, or one for each column.
        shift: It is then shifted right by this many bits, or left if this is negative. Give one,
            or one for each column.
        offset: This is then added. It is the zero point of the result.
        min: The lowest result. The default is the lowest value of its type.
        max: The highest result. The default is the highest value of its type.
    """

    multiplier: int | Sequence[int]
    shift: int | Sequence[int]
    offset: int = 0
    min: int | None = None
    max: int | None = None

    def __post_init__(self) -> None:
        vars(self).update(
            multiplier=_per_column("multiplier", self.multiplier, *INT32_RANGE),
            shift=_per_column("shift", self.shift, -31, 31),
            offset=as_int_between("offset", self.offset, *INT32_RANGE),
            min=None if self.min is None else as_int_between("min", self.min, -128, 255),
            max=None if self.max is None else as_int_between("max", self.max, -128, 255),
        )

    @classmethod
    def from_scale(cls, scale: float, offset: int = 0) -> "Requant":
        fraction, exponent = math.frexp(float(np.float32(as_float("scale", scale))))
        return cls(round(fraction * 2**31), -exponent, offset)

    @property
    def per_channel(self) -> bool:
        return isinstance(self.multiplier, tuple) or isinstance(self.shift, tuple)

    def bounds(self, dtype: np.dtype) -> tuple[int, int]:
        """The clamp, with the type's range where none was given."""
        limits = np.iinfo(dtype)
        low = limits.min if self.min is None else self.min
        high = limits.max if self.max is None else self.max
        if not limits.min <= low <= high <= limits.max:
            raise ValueError(
                f"the bounds min={low}, max={high} do not fit {dtype}: "
                f"keep {limits.min} <= min <= max <= {limits.max}"
            )
        return low, high

    def clamped_by(self, activation: Activation | None, dtype: np.dtype) -> "Requant":
        """Fold in an activation whose `a` and `b` are quantized values, as ACL does."""
        if activation is None or activation.name not in CLAMPING_ACTIVATIONS[1:]:
            return self
        floor = round(activation.b) if activation.name == "lu_brelu" else self.offset
        low, high = self.bounds(dtype)
        ceiling = high if activation.name == "relu" else round(activation.a)
        floor, ceiling = (min(max(bound, low), high) for bound in (floor, ceiling))
        return replace(self, min=min(floor, ceiling), max=ceiling)
