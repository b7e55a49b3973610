"""`ask("lowering", ...)`: a layer as flat inputs, and what ACL launches on a mock device."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mali_gemm_lab.core.config import format_value
from mali_gemm_lab.core.layers import Conv, FullyConnected
from mali_gemm_lab.core.problem import as_dtype
from mali_gemm_lab.core.values import as_flag, as_int
from mali_gemm_lab.families.support.planning import multiply_launch
from mali_gemm_lab.heuristics.acl.device_facts import assumed_facts
from mali_gemm_lab.heuristics.acl.lowering import winograd
from mali_gemm_lab.heuristics.acl.lowering.lower import lower
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.tuner_ids import id_for

_OPS = ("conv", "fc", "direct", "indirect")  # the last two are the layers that force a method
_SIZES = ("height", "width", "channels", "filters")
_PADS = ("pad_top", "pad_bottom", "pad_left", "pad_right")
_DEFAULTS: dict[str, Any] = {
    "op": "conv", "layout": "nhwc", "fast_math": 0, "image2d": 1, "images": 1, "groups": 1,
    "weights_constant": 1, "transpose_weights": 1, "convert_weights": 0, "bias": 0, "relu": 0,
    **dict.fromkeys(("kernel_h", "kernel_w", "stride_y", "stride_x"), 1),
    **dict.fromkeys(("dilation_y", "dilation_x"), 1),
    **dict.fromkeys(_PADS, 0),
}  # fmt: skip
_OUTPUTS = ("method", "m", "n", "k", "batch", "tile_h", "tile_w", "global", "tuner_id")
_COMPUTE_UNITS = 4


def ask_lowering(
    release: str | float, target: str | None, dtype: str | None, inputs: Mapping[str, Any]
) -> dict[str, Any]:
    if unknown := inputs.keys() - {*_DEFAULTS, *_SIZES}:
        known = ", ".join((*_SIZES, *_DEFAULTS))
        raise ValueError(f"unknown input {', '.join(sorted(unknown))}: lowering takes {known}")
    if target is None or dtype is None or not inputs.keys() >= set(_SIZES):
        raise ValueError(f"the decision 'lowering' needs target, dtype, {', '.join(_SIZES)}")
    given = _DEFAULTS | dict(inputs)
    if given["op"] not in _OPS:
        raise ValueError(f"unknown op {given['op']!r}: use one of {', '.join(_OPS)}")
    answer: dict[str, Any] = dict.fromkeys(_OUTPUTS)
    if given["op"] in ("direct", "indirect"):
        return answer | {"method": given["op"]}

    layer = _layer(given, as_dtype(dtype))
    lowered = lower(layer, target, release, fast_math=given["fast_math"], image2d=given["image2d"])
    # ACL's general convolution refuses what its depthwise layer is for.
    answer["method"] = "refused" if lowered.method == "depthwise" else lowered.method
    if lowered.problem is None or lowered.decision is None:
        return answer
    problem, config, acl = (
        lowered.problem,
        lowered.decision.config,
        TargetRelease.named(target, release),
    )
    if isinstance(layer, Conv) and lowered.method == "winograd":
        answer["tile_h"], answer["tile_w"] = winograd.tile(layer)
    if config.tuner_id_form:
        dot8 = bool(assumed_facts(acl.target, acl.release)["dot8"])
        gemm = id_for(problem, config, acl, has_dot8=dot8, compute_units=_COMPUTE_UNITS)
        answer["tuner_id"] = str(gemm)
    answer["global"] = format_value(multiply_launch(config, problem).global_size)
    return answer | {name: getattr(problem, name) for name in ("m", "n", "k", "batch")}


def _layer(given: Mapping[str, Any], dtype: str) -> Conv | FullyConnected:
    height, width, channels, filters = (as_int(name, given[name]) for name in _SIZES)
    common: dict[str, Any] = {
        name: as_flag(name, given[name]) for name in ("bias", "weights_constant")
    }
    conv = Conv(
        height, width, channels, filters, images=given["images"], dtype=dtype,
        activation="relu" if as_flag("relu", given["relu"]) else None, **common,
    )  # fmt: skip
    if given["op"] == "fc":
        return FullyConnected(
            conv.images, height * width * channels, filters, dtype, conv.bias, conv.activation,
            conv.weights_constant, as_flag("transpose_weights", given["transpose_weights"]),
            as_flag("convert_weights", given["convert_weights"]) and height * width > 1,
        )  # fmt: skip
    return replace(
        conv, kernel=(given["kernel_h"], given["kernel_w"]),
        stride=(given["stride_y"], given["stride_x"]), padding=tuple(given[p] for p in _PADS),
        dilation=(given["dilation_y"], given["dilation_x"]),
        groups=given["groups"], layout=given["layout"],
    )  # fmt: skip
