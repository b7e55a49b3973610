"""Reading the right operand through an image that aliases its buffer, or through the stand-in."""

import math
from collections.abc import Iterator
from dataclasses import replace

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Buffer
from mali_gemm_lab.core.values import round_up

PIXEL = 4  # elements in an RGBA pixel
IMAGE_WIDTHS = (4, 8, 16)
# The stand-in has the limits that Malis report, so that it refuses what they would.
_STAND_IN_PITCH_ALIGN = 64
_STAND_IN_SIDE = 65536


def as_texture(buffer: Buffer, device: DeviceInfo) -> Buffer:
    """The buffer with its rows padded as an image needs."""
    align = device.pitch_align if device.has_image_from_buffer else _STAND_IN_PITCH_ALIGN
    return replace(buffer, pitch=round_up(buffer.shape[-1], PIXEL * align))


def block_refusals(n0: int, k0: int, k_contiguous: bool) -> Iterator[str]:
    name, width = ("k0", k0) if k_contiguous else ("n0", n0)
    if width not in IMAGE_WIDTHS:
        yield f"{name}={width} is not whole pixels: use 4, 8 or 16, or rhs_image=0"


def size_refusals(shape: tuple[int, ...], device: DeviceInfo) -> Iterator[str]:
    real = device.has_image_from_buffer
    max_width, max_height = (
        (device.max_image_w, device.max_image_h) if real else (_STAND_IN_SIDE, _STAND_IN_SIDE)
    )
    for side, pixels, limit in (
        ("wide", shape[-1] // PIXEL, max_width),
        ("tall", math.prod(shape[:-1]), max_height),
    ):
        if pixels > limit:
            yield f"the image is {pixels} pixels {side}, over the limit {limit}: use rhs_image=0"
