"""When Winograd's method can run a convolution, its tile, and the product that results."""

from math import prod

from mali_gemm_lab.core.conv_form import WINOGRAD, ConvForm
from mali_gemm_lab.core.layers import Conv
from mali_gemm_lab.core.problem import FLOAT_TYPES, Problem
from mali_gemm_lab.core.values import ceil_div

_TILE_SIDES = {1: 1, 3: 4, 5: 4, 7: 2}  # by the kernel's side
_SMALL_NCHW_IMAGE = 4


def obstacle(layer: Conv, fast_math: bool) -> str:
    """Why the method cannot run this layer, or nothing."""
    (kernel_h, kernel_w), side = layer.kernel, max(layer.kernel)
    if layer.dtype not in FLOAT_TYPES:
        return "it has no 8-bit form"
    one_size = kernel_h == kernel_w or 1 in layer.kernel
    if side not in (3, 5, 7) or not one_size or (side == 7 and layer.layout == "nchw"):
        return f"it has no form for a {kernel_h}x{kernel_w} kernel"
    if layer.stride != (1, 1):
        return "it needs a stride of 1"
    if max(layer.padding[:2]) > kernel_h // 2 or max(layer.padding[2:]) > kernel_w // 2:
        return "the padding is more than half of the kernel"
    if not fast_math and layer.dtype == "f16":
        return "in f16 it needs fast math"
    if not fast_math and min(layer.kernel) > 3:
        return f"for a {kernel_h}x{kernel_w} kernel it needs fast math"
    return ""


def tile(layer: Conv) -> tuple[int, ...]:
    """The height and width of the piece of output that one transform gives."""
    small = layer.layout == "nchw" and max(layer.height, layer.width) <= _SMALL_NCHW_IMAGE
    return tuple(2 if small and side == 3 else _TILE_SIDES[side] for side in layer.kernel)


def product(layer: Conv) -> Problem:
    """A row for each tile, and a batch for each cell of the patch that a tile reads."""
    tiles = prod(map(ceil_div, layer.output, tile(layer)))
    planes = prod(side + kernel - 1 for side, kernel in zip(tile(layer), layer.kernel, strict=True))
    form = ConvForm(WINOGRAD, images=layer.images)
    return Problem(
        tiles, layer.filters, layer.channels, planes,
        dtype=layer.dtype, conv_form=form, name=layer.name,
    )  # fmt: skip
