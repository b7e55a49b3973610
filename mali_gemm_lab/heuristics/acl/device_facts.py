"""What the rules are told: sizes, flags and the device's facts, checked or assumed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.problem import MAX_DIMENSION
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASES, normalise_release
from mali_gemm_lab.heuristics.acl.targets import architecture, parse_device_name, resolve_target
from mali_gemm_lab.heuristics.trees.inputs import Numbers

DEVICE_FACTS = ("dot8", "image2d", "pitch_align", "max_image_w", "max_image_h", "mmul", "mmul_f16")
_SIZES = ("m", "n", "k", "b", "batch", "m0", "n0", "mmul_m0", "mmul_n0")
_AMOUNTS = ("pitch_align", "max_image_w", "max_image_h")
_FLAGS = (
    *("rhs_constant", "rhs_values_constant", "rhs_lock_padding", "adj_lhs", "adj_rhs"),
    *("activation", "reshaped", "mixed_precision", "dot8", "image2d", "mmul", "mmul_f16"),
)
RANGES = (
    dict.fromkeys(_SIZES, (1, MAX_DIMENSION))
    | dict.fromkeys(_AMOUNTS, (0, MAX_DIMENSION))
    | dict.fromkeys(_FLAGS, (0, 1))
)


def assumed_facts(target: str | None, release: str, model: str | None = None) -> dict[str, int]:
    """The facts that the rules are given when the GPU is not present. `model` is as in "LODX"."""
    modern = target is not None and architecture(target, release) in ("valhall", "fifthgen")
    traits, mmul = RELEASES[release], {}
    if traits.tests_for_mmul:
        has_it = (target, "f32") in traits.mmul_above_m and model != "LODX"
        mmul = {"mmul": int(has_it), "mmul_f16": int(target == "g1")}
    return {
        "dot8": int(modern or target == "g76"),
        "image2d": 1,
        "pitch_align": 64,
        "max_image_w": 65536,
        "max_image_h": 65536,
        "rhs_lock_padding": 0,
        **mmul,
    }


def device_target(info: DeviceInfo, release: str | float = DEFAULT_RELEASE) -> str | None:
    """Find the target that ACL gives a device, or None if the device is not a Mali."""
    release = normalise_release(release)
    return parse_device_name(info.name, release) if info.is_mali else None


def device_facts(
    info: DeviceInfo, target: str | None, release: str | float = DEFAULT_RELEASE
) -> dict[str, int]:
    """Collect what ACL's rules would read from a device, such as its image limits.

    Returns:
        Keywords for `decide`. There are none unless the device is the Mali that `target` names.
    """
    if target is None or resolve_target(target, release) != device_target(info, release):
        return {}
    return facts_read_from(info, normalise_release(release))


def facts_read_from(info: DeviceInfo, release: str) -> dict[str, int]:
    """What ACL reads from the device that it runs on, whichever target it is told to assume."""
    own = device_target(info, release)
    newer = {"mmul_f16": int(info.has_mmul_f16)} if RELEASES[release].tests_for_mmul else {}
    return {
        "dot8": int("cl_arm_integer_dot_product_int8" in info.extensions or own == "g76"),
        "image2d": int("cl_khr_image2d_from_buffer" in info.extensions),
        "pitch_align": info.pitch_align,
        "max_image_w": info.max_image_w,
        "max_image_h": info.max_image_h,
        "mmul": int(info.has_mmul),
        **newer,
    }


def whole_numbers(name: str, value: Any) -> Numbers:
    """`value` as an int or an int64 array, if it lies in the range of the input `name`."""
    low, high = RANGES[name]
    if type(value) is int and low <= value <= high:
        return value
    try:
        numbers = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        wrong = value
    else:
        valid = (numbers >= low) & (numbers <= high) & (numbers == np.floor(numbers))
        if valid.all():
            return numbers.astype(np.int64) if numbers.ndim else int(numbers)
        wrong = np.asarray(value)[~valid].tolist()[0]
    allowed = "0 or 1" if high == 1 else f"a whole number from {low} to {high}"
    raise ValueError(f"{name}={wrong!r} is not valid for ACL's rules: use {allowed}")


def whole_number(name: str, value: Any) -> int:
    number = whole_numbers(name, value)
    if isinstance(number, np.ndarray):
        raise ValueError(f"{name} must be one number here; decide_many takes arrays of shapes")
    return number


def flatten(inputs: Mapping[str, Numbers]) -> tuple[dict[str, Numbers], tuple[int, ...]]:
    """Broadcast the arrays among `inputs` and make them 1-D. Also returns their common shape."""
    shapes = {name: v.shape for name, v in inputs.items() if isinstance(v, np.ndarray)}
    try:
        shape = np.broadcast_shapes(*shapes.values())
    except ValueError:
        raise ValueError(
            f"arrays of shapes {shapes} do not broadcast: a grid is m=ms[:, None], n=ns"
        ) from None
    flat = {name: np.broadcast_to(inputs[name], shape).ravel() for name in shapes}
    return {**inputs, **flat}, shape
