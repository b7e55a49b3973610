"""The ids under which ACL's CLTuner files a GEMM kernel: read and written."""

import re
from dataclasses import dataclass, replace
from typing import Any

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem

# The numbers that follow the shape, by family.
_BLOCKS = {
    "native": ("m0", "n0", "k0"),
    "reshaped_only_rhs": ("m0", "n0", "k0", "h0", "rhs_interleave"),
    "reshaped": ("m0", "n0", "k0", "v0", "h0", "lhs_interleave", "rhs_interleave"),
}
FAMILIES = tuple(_BLOCKS)
_KERNELS: dict[str, tuple[str, dict[str, bool]]] = {
    "native": ("native", {}),
    "reshaped_only_rhs_t": ("reshaped_only_rhs", {"rhs_transpose": True}),
    "reshaped_only_rhs_nt": ("reshaped_only_rhs", {"rhs_transpose": False}),
    "reshaped_lhs_nt_rhs_t": ("reshaped", {"rhs_transpose": True}),
    "reshaped_lhs_t_rhs_nt": ("reshaped", {"rhs_transpose": False}),
}
_MARKS = ("no_pad_y", "add_bias", "broadcast_bias", "3di", "3do", "fused_activation")
_NEVER_MARKED = {"native": {"no_pad_y"}, "reshaped": {"no_pad_y", "3di"}}
_KERNEL = re.compile(rf"gemm_mm_({'|'.join(_KERNELS)})_(?!mmul)")
_REST = re.compile(
    r"(?P<texture>texture_)?"
    + "(?P<marks>" + "".join(f"(?:{mark}_)?" for mark in _MARKS) + ")"
    + r"(?P<dtype>f32|f16)_(?P<mixed>mixed_precision_)?(?P<numbers>(?:[0-9]{1,10}_)+)"
    + r"(?P<target>[a-z][a-z0-9]*)_mp(?P<units>[0-9]{1,4})"
)  # fmt: skip
_OTHER_PRODUCT = re.compile(r"gemm_mm_|gemmlowp_mm_|mat_mul_")


@dataclass(frozen=True)
class GemmId:
    """All that an id records. `d1` and `d2` are the output's dimensions 1 and 2."""

    config: Config
    marks: frozenset[str]
    dtype: str
    d1: int
    n: int
    k: int
    d2: int
    target: str
    compute_units: int

    @property
    def ambiguous(self) -> bool:
        """Whether `d2` could be a batch or a height: ACL may drop `3do` if both sides are 3-D."""
        return self.d2 > 1 and "3do" not in self.marks

    def problem(self, as_planes: bool = False) -> Problem:
        """The likeliest problem, or with `as_planes` the one whose M is width times height."""
        planes = as_planes or "3do" in self.marks
        m, batch = (self.d1 * self.d2, 1) if planes else (self.d1, self.d2)
        return Problem(
            m, self.n, self.k, batch,
            dtype=self.dtype,
            bias="add_bias" in self.marks,
            activation="relu" if "fused_activation" in self.marks else None,
        )  # fmt: skip

    def __str__(self) -> str:
        family, values = self.config.family, self.config.parameters()
        kernel = next(
            name
            for name, (owner, implied) in _KERNELS.items()
            if owner == family and implied.items() <= values.items()
        )
        marks = self.marks - _NEVER_MARKED.get(family, set())
        parts = [
            f"gemm_mm_{kernel}",
            *(["texture"] if values.get("rhs_image") else []),
            *(mark for mark in _MARKS if mark in marks),
            self.dtype,
            *(["mixed_precision"] if values.get("mixed_precision") else []),
            *(self.d1, self.n, self.k, self.d2),
            *(int(getattr(self.config, name)) for name in _BLOCKS[family]),
            f"{self.target}_MP{self.compute_units}",
        ]
        return "_".join(map(str, parts))


def parse_id(text: str) -> GemmId | None:
    """None for the id of any other kernel."""
    text = text.lower()
    if not (kernel := _KERNEL.match(text)):
        return None
    family, implied = _KERNELS[kernel[1]]
    names = _BLOCKS[family]
    rest = _REST.fullmatch(text, kernel.end())
    numbers = [int(number) for number in rest["numbers"].split("_")[:-1]] if rest else []
    if rest is None or len(numbers) != 4 + len(names):
        form = "_".join(("f32", "D1", "N", "K", "D2", *names, "g610", "MP4"))
        raise ValueError(f"the id of a {family} kernel must end as in {form}")
    if 0 in numbers[:4]:
        raise ValueError("the id has a size of 0")
    values: dict[str, Any] = dict(zip(names, numbers[4:], strict=True)) | implied
    values |= {"rhs_image": True} if rest["texture"] else {}
    values |= {"mixed_precision": True} if rest["mixed"] else {}
    d1, n, k, d2 = numbers[:4]
    marks = frozenset(mark for mark in _MARKS if f"{mark}_" in rest["marks"])
    config = families.config(family, **values)
    found = GemmId(config, marks, rest["dtype"], d1, n, k, d2, rest["target"], int(rest["units"]))
    found.problem(as_planes="3do" in marks)  # refuses sizes that no kernel takes
    return found


def why_left_out(text: str) -> str:
    """For an id that `parse_id` passes over."""
    text = text.lower()
    if text.startswith("gemm_reshape_lhs_matrix"):
        return "packs a GEMM's left operand"
    if _OTHER_PRODUCT.match(text):
        return "a matrix product whose form of id the lab does not know"
    return "not a GEMM"


def without_lws(config: Config) -> Config:
    """What an id can record of a config of `FAMILIES`: all but the local size."""
    return config if config.lws is None else replace(config, lws=None)
