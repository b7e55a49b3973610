"""How a convolution hands its product to ACL's GEMM. It decides the launch and the tuner's id."""

import re
from dataclasses import dataclass

from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.values import as_int_between

IM2COL, POINTWISE, WINOGRAD = _KINDS = ("im2col", "pointwise", "winograd")
_TEXT_FORM = re.compile(r"(\w+)(?:\((width|images)=(\d{1,10})\))?")


@dataclass(frozen=True)
class ConvForm:
    """With `im2col` and `pointwise`, the batch is the images, and they share one right operand.

    With `winograd`, the batch is the planes of a tile, and each of `images` repeats all of them.
    """

    kind: str
    width: int = 0  # of the output image, whose lines are the rows of the result; 0 in NCHW
    images: int = 1

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise unknown_name("conv_form", self.kind, _KINDS)
        as_int_between("images", self.images, 1, 2**16)
        if self.width if self.kind == WINOGRAD else self.images > 1:
            raise ValueError(f"conv_form={self} is not valid: only winograd has images, not width")
        if self.kind == POINTWISE and not self.width:
            raise ValueError("conv_form=pointwise needs a width: write pointwise(width=56)")

    def __str__(self) -> str:
        if self.images > 1:
            return f"{self.kind}(images={self.images})"
        return f"{self.kind}(width={self.width})" if self.width else self.kind


def as_conv_form(value: "ConvForm | str | None") -> ConvForm | None:
    if value is None or isinstance(value, ConvForm):
        return value
    if value == "":  # as the results frame writes it
        return None
    if not (match := _TEXT_FORM.fullmatch(str(value).replace(" ", "").lower())):
        raise ValueError(
            f"cannot read the conv_form {value!r}: write im2col(width=56), pointwise(width=56) "
            "or winograd"
        )
    kind, name, number = match.groups()
    return ConvForm(kind, **({name: int(number)} if name else {}))
