"""The method that ACL gives a convolution. The thresholds are ACL's (MIT licence, Arm Limited)."""

from math import prod

from mali_gemm_lab.core.layers import Conv
from mali_gemm_lab.core.problem import QUANTIZED_TYPES
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease

Method = tuple[str, str]  # its name, and why it is taken, as a clause that can follow "because"

# By height, width, kernel, channels, filters, stride and padding: the layouts, and the method.
_NAMED_LAYERS: dict[tuple[object, ...], tuple[tuple[str, ...], str]] = {
    (224, 224, (3, 3), 3, 32, (2, 2), (0, 1, 0, 1)): (("nhwc", "nchw"), "gemm"),
    (160, 160, (3, 3), 3, 24, (2, 2), (0, 1, 0, 1)): (("nhwc", "nchw"), "gemm"),
    (224, 224, (3, 3), 3, 64, (1, 1), (1, 1, 1, 1)): (("nchw",), "direct"),
    (27, 27, (5, 5), 48, 128, (1, 1), (2, 2, 2, 2)): (("nchw",), "direct"),
}
_BIG_OUTPUT = 131_072
_WIDE_FROM_7 = ("midgard", "bifrost", "g71", "g72")


def conv_method(
    layer: Conv, acl: TargetRelease, fast_math: bool, not_winograd: str, has_indirect: bool
) -> Method:
    """The first rule that applies wins. `not_winograd` is why that method cannot run, if so."""
    if not layer.weights_constant:
        return "refused", "its weights are not constant"
    if layer.groups > 1:
        return "refused", "it has several groups of channels"
    named = (layer.height, layer.width, layer.kernel, layer.channels, layer.filters)
    layouts, method = _NAMED_LAYERS.get((*named, layer.stride, layer.padding), ((), ""))
    if layer.layout in layouts:
        return method, "its rules name this very layer"
    if layer.dilation != (1, 1):
        return "gemm", "it is dilated"
    if _is_tall(layer):
        return "direct", "it is over 720 lines tall, with a kernel of 9 lines"
    if layer.layout == "nchw":
        return _in_nchw(layer, fast_math, not_winograd)
    if layer.dtype in QUANTIZED_TYPES:
        return "gemm", "every other 8-bit convolution takes this method too"
    old = acl.architecture == "midgard" or acl.target in ("g71", "g72")
    if not not_winograd and layer.channels < 8:
        not_winograd = "it needs at least 8 channels"
    if not not_winograd and layer.filters <= 8 and not old:
        not_winograd = "it needs more than 8 filters"
    if not not_winograd:
        return "winograd", "that method can run it, and it has enough channels and filters"
    if reason := _why_direct(layer, str(acl.target), old):
        taps = prod(layer.kernel)
        return "indirect" if has_indirect and taps % 2 and 3 <= taps <= 81 else "direct", reason
    return "gemm", _by_default(not_winograd)


def _by_default(not_winograd: str) -> str:
    return f"no rule picks another method. Winograd's is ruled out, as {not_winograd}"


def _is_tall(layer: Conv) -> bool:
    tall = min(layer.height, layer.output[0]) > 720 and layer.kernel[0] == 9
    runs = layer.dtype in QUANTIZED_TYPES and layer.kernel[1] == 9 and layer.stride[1] <= 2
    return tall and layer.padding[0] < 3 and (layer.layout == "nhwc" or runs)


def _in_nchw(layer: Conv, fast_math: bool, not_winograd: str) -> Method:
    side, (stride_y, stride_x) = layer.kernel[0], layer.stride
    if (
        layer.kernel[1] == side > 5
        and layer.channels > layer.filters
        and set(layer.padding) == {side // 2}
        and layer.output == (layer.height, layer.width)
        and stride_x in (1, stride_y)
        and (layer.dtype == "f32" or (layer.dtype == "f16" and fast_math))
    ):
        return "fft", "it is in NCHW, with a kernel above 5x5 and more channels than filters"
    if not_winograd or layer.channels < 16:
        return "gemm", _by_default(not_winograd or "in NCHW it needs at least 16 channels")
    return "winograd", "that method can run it, and it has at least 16 channels"


def _why_direct(layer: Conv, target: str, old: bool) -> str:
    least_side = 7 if target in _WIDE_FROM_7 else 5
    wide, deep = min(layer.kernel) >= least_side, layer.channels >= 16
    big = prod(layer.output) * layer.filters >= _BIG_OUTPUT
    kernel = f"a kernel of at least {least_side}x{least_side}"
    if old:
        holds = wide and deep and layer.channels > layer.filters
        return f"it has {kernel}, and at least 16 channels and more than its filters" * holds
    if layer.filters <= 8 and (deep or target != "g76"):
        return "it has at most 8 filters"
    if not big:
        return ""
    output = f"it has an output of at least {_BIG_OUTPUT:,} cells"
    if deep and wide:
        return f"{output}, at least 16 channels and {kernel}"
    if target == "g76":
        return ""
    if deep:
        return f"{output} in one position, and at least 16 channels" * (prod(layer.output) == 1)
    holds = layer.filters < 64 and layer.stride != (1, 1)
    return f"{output}, under 16 channels, under 64 filters and a stride above 1" * holds
