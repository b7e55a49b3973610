"""Read and write the ids under which ACL's CLTuner lists a GEMM kernel."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem

_MARKS = ("no_pad_y", "add_bias", "broadcast_bias", "3di", "3do", "fused_activation")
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
        form, values = self.config.tuner_id_form, self.config.parameters()
        assert form is not None
        kernel = next(
            name for name, implied in form.kernels.items() if implied.items() <= values.items()
        )
        marks = self.marks.difference(form.never_marked)
        parts = [
            kernel,
            *(["texture"] if values.get("rhs_image") else []),
            *(mark for mark in _MARKS if mark in marks),
            self.dtype,
            *(["mixed_precision"] if values.get("mixed_precision") else []),
            *(self.d1, self.n, self.k, self.d2),
            *(int(getattr(self.config, name)) for name in form.numbers),
            f"{self.target}_MP{self.compute_units}",
        ]
        return "_".join(map(str, parts))


def parse_id(text: str) -> GemmId | None:
    """None for the id of any other kernel."""
    text = text.lower()
    for family in families.all_families().values():
        if form := family.tuner_id_form:
            for kernel, implied in form.kernels.items():
                # The MMUL kernel's name is another kernel's with `_mmul` added.
                if start := re.match(f"{kernel}_(?!mmul)", text):
                    return _parsed(text[start.end() :], family.family, form.numbers, implied)
    return None


def _parsed(text: str, family: str, names: Sequence[str], implied: Mapping[str, bool]) -> GemmId:
    """`text` is what follows the kernel's name."""
    rest = _REST.fullmatch(text)
    numbers = [int(number) for number in rest["numbers"].split("_")[:-1]] if rest else []
    if rest is None or len(numbers) != 4 + len(names):
        form = "_".join(("f32", "D1", "N", "K", "D2", *names, "g610", "MP4"))
        raise ValueError(f"the id of a {family} kernel must end as in {form}")
    if 0 in numbers[:4]:
        raise ValueError("the id has a size of 0")
    values: dict[str, Any] = dict(zip(names, numbers[4:], strict=True), **implied)
    values |= {"rhs_image": True} if rest["texture"] else {}
    values |= {"mixed_precision": True} if rest["mixed"] else {}
    d1, n, k, d2 = numbers[:4]
    marks = frozenset(mark for mark in _MARKS if f"{mark}_" in rest["marks"])
    config = families.config(family, **values)
    found = GemmId(config, marks, rest["dtype"], d1, n, k, d2, rest["target"], int(rest["units"]))
    found.problem(as_planes="3do" in marks)  # refuses sizes that no kernel takes
    return found


def why_left_out(text: str) -> str:
    """Say why `parse_id` gave None for this id."""
    text = text.lower()
    if text.startswith("gemm_reshape_lhs_matrix"):
        return "packs a GEMM's left operand"
    if _OTHER_PRODUCT.match(text):
        return "a matrix product whose form of id the lab does not know"
    return "not a GEMM"


def without_lws(config: Config) -> Config:
    """The config as an id records it, which is without the local size."""
    return config if config.lws is None else replace(config, lws=None)
