"""Read and write the ids under which ACL's CLTuner lists the kernel of a matrix product.

Each family's `tuner_id_form` has a template, which serves in both directions.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from string import Formatter
from typing import Any

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.conv_form import IM2COL, POINTWISE, WINOGRAD, ConvForm
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem
from mali_gemm_lab.core.tuner_forms import TunerIdForm
from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules
from mali_gemm_lab.heuristics.acl.releases import RELEASES
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.trees.nodes import leaves

_MARKS = ("no_pad_y", "add_bias", "broadcast_bias", "fp_mixed", "3di", "3do", "fused_activation")
_OUTPUT_STAGE = "_fused_output_stage_fixedpoint"
_NUMBER = "[0-9]{1,10}"
_FLAG = "true|false|1|0"  # ACL writes the words. The lab's first release wrote the digits.
_PATTERNS = {
    # From 21.11 to 23.08, operators that were fused after the product are named first.
    "marks": "(?:post(?:_act|_eltwise_op)+_)?" + "".join(f"(?:{mark}_)?" for mark in _MARKS),
    "texture": "(?:texture_)?",
    "mixed": "(?:mixed_precision_)?",
    "has_dot8": "(?:_dot8)?",
    "output_stage": f"(?:{_OUTPUT_STAGE})?",
    "dtype": "|".join(NUMPY_TYPES),
    "adj_lhs": "t|nt",
    "adj_rhs": "t|nt",
}
# Up to 19.05, an id ends without these.
_DEVICE = r"(?:_(?P<target>5th gen|[a-z][a-z0-9]*)_mp(?P<units>[0-9]{1,4}))?"
_V1_RELEASE = next(name for name, traits in RELEASES.items() if "v1_kernel" in traits.decisions)
_V1_BLOCK_BYTES = 16


@dataclass(frozen=True)
class GemmId:
    """All that an id records. `d1` to `d3` are the output's dimensions 1 to 3."""

    config: Config
    marks: frozenset[str]
    dtype: str
    d1: int
    n: int
    k: int
    d2: int = 1
    d3: int = 1
    adj_lhs: bool = False
    adj_rhs: bool = False
    has_dot8: bool = False
    target: str = ""  # as ACL spells it
    compute_units: int = 0

    @property
    def form(self) -> TunerIdForm:
        assert self.config.tuner_id_form is not None
        return self.config.tuner_id_form

    @property
    def names_blocks(self) -> bool:
        """If not, `config` says only which family ran."""
        return "{m0}" in self.form.template

    @property
    def ambiguous(self) -> bool:
        """Whether `d2` could be a batch or a height: ACL may drop `3do` if both sides are 3-D."""
        says_so = "no_pad_y" in self.marks or "lhs" in self.config.packed_operands
        return self.d2 > 1 and "3do" not in self.marks and self.config.op == "gemm" and not says_so

    def readings(self) -> list[Problem]:
        """The problems that could have left this id, the likeliest first."""
        both_3d = "3di" in self.marks or "3do" not in self.marks
        plain = Problem(
            self.d1, self.n, self.k, self.d2,
            dtype=self.dtype, op=self.config.op, adj_lhs=self.adj_lhs, adj_rhs=self.adj_rhs,
            bias="add_bias" in self.marks,
            activation="relu" if "fused_activation" in self.marks else None,
        )  # fmt: skip
        if "3do" not in self.marks and not (self.ambiguous and self.d1 * self.d2 < 2**31):
            return [plain]
        form = ConvForm(POINTWISE if both_3d else IM2COL, self.d1)
        image = replace(plain, m=self.d1 * self.d2, batch=self.d3, conv_form=form)
        if "3do" in self.marks:
            return [image]
        # In 8 bits, every 1 x 1 convolution leaves such an id, and batched products are rare.
        return [image, plain] if plain.quantized else [plain, image]

    def __str__(self) -> str:
        values = self.config.parameters()
        kernel = next(
            k for k, flags in self.form.kernels.items() if flags.items() <= values.items()
        )
        fields: dict[str, Any] = {
            **{name: str(value).lower() for name, value in values.items()},
            **{name: getattr(self, name) for name in ("dtype", "d1", "n", "k", "d2", "d3")},
            **{name: "t" if getattr(self, name) else "nt" for name in ("adj_lhs", "adj_rhs")},
            "m": self.d1,
            "marks": "".join(f"{mark}_" for mark in _MARKS if mark in self.marks),
            "texture": "texture_" * bool(values.get("rhs_image")),
            "mixed": "mixed_precision_" * bool(values.get("mixed_precision")),
            "has_dot8": "_dot8" * self.has_dot8,
            "output_stage": _OUTPUT_STAGE,
            "packed_width": self.k * _v1_width(self.dtype, getattr(self.config, "h0", 1)),
        }
        device = f"_{self.target}_MP{self.compute_units}" if self.target else ""
        return kernel + self.form.template.format(**fields) + device


def id_for(problem: Problem, config: Config, acl: TargetRelease, **device: Any) -> GemmId:
    """The id of a model's layer. A bare CLGEMM may lack its mark `broadcast_bias`."""
    form, conv = config.tuner_id_form, problem.conv_form
    assert form is not None
    wanted = {
        "no_pad_y": True,
        "add_bias": problem.bias,
        "broadcast_bias": not (conv and conv.kind == WINOGRAD),
        "fused_activation": problem.activation,
    }
    sizes: dict[str, Any] = {"d1": problem.m, "d2": problem.batch if "{d2}" in form.template else 1}
    if conv and conv.width and "{d1}" in form.template:
        sizes = {"d1": conv.width, "d2": problem.m // conv.width}
        sizes |= {"d3": problem.batch} if "{d3}" in form.template else {}
        # These kernels take the lines of the image for batches, and then mark neither side.
        unmarked = conv.kind == POINTWISE and (config.runs_line_by_line or "{d3}" in form.template)
        if "lhs" in config.packed_operands or not unmarked:
            reads_3d = conv.kind == POINTWISE and "lhs" not in config.packed_operands
            wanted |= {"3di": reads_3d, "3do": True}
    return GemmId(
        as_in_id(config, problem), frozenset(m for m in form.marks if wanted.get(m)), problem.dtype,
        n=problem.n, k=problem.k, adj_lhs=problem.adj_lhs, adj_rhs=problem.adj_rhs,
        target=acl.spelling, **sizes, **device,
    )  # fmt: skip


def as_in_id(config: Config, problem: Problem) -> Config:
    """The config without its local size. MatMul's ids have the blocks that it is built with."""
    changes: dict[str, Any] = {"lws": None}
    if blocks := getattr(config, "blocks", None):
        changes["m0"], changes["n0"] = blocks(problem)
    return replace(config, **changes)


def parse_id(text: str) -> GemmId | None:
    """None for the id of any other kernel. Raises ValueError for a damaged one."""
    text = text.lower()
    for family, kernel, pattern in _patterns():
        if found := pattern.fullmatch(text):
            return _parsed(found.groupdict(), family, kernel)
    for family, kernel, _ in sorted(_patterns(), key=lambda item: -len(item[1])):
        if text.startswith(f"{kernel}_") and not family.is_v1 and "mmul" not in text:
            assert family.tuner_id_form is not None
            form = re.sub(r"\{(\w+)\}", r"<\1>", family.tuner_id_form.template)
            raise ValueError(f"the id of a {family.family} kernel must be {kernel}{form}_g610_MP4")
    return None


def has_digit_flags(text: str, gemm: GemmId) -> bool:
    """Whether the id spells a flag 1 or 0, so that ACL cannot have written it, and ignores it."""
    return len(re.findall("true|false", text.lower())) < len(re.findall("true|false", str(gemm)))


def why_left_out(text: str) -> str:
    """Say why `parse_id` gave None for this id."""
    text = text.lower()
    if text.startswith("gemm_reshape_lhs_matrix"):
        return "packs a GEMM's left operand"
    if text.startswith("mat_mul_") and "mmul" in text:
        return "a MatMul on MMUL, whose id does not hold its shape"
    if re.match("gemm_mm_|gemmlowp_mm_|mat_mul_", text):
        return "a matrix product whose form of id the lab does not know"
    return "not a GEMM"


@cache
def _patterns() -> list[tuple[families.Family, str, re.Pattern[str]]]:
    return [
        (family, kernel, re.compile(kernel + "".join(_parts(family, form)) + _DEVICE))
        for family in families.with_traits(in_acl=True)
        if (form := family.tuner_id_form)
        for kernel in form.kernels
    ]


def _parts(family: families.Family, form: TunerIdForm) -> Iterator[str]:
    for literal, name, _, _ in Formatter().parse(form.template):
        is_flag = name in family.declared() and family.declared()[str(name)].kind is bool
        yield f"{literal}(?P<{name}>{_PATTERNS.get(str(name), _FLAG if is_flag else _NUMBER)})"


def _parsed(fields: dict[str, Any], family: families.Family, kernel: str) -> GemmId:
    assert family.tuner_id_form is not None
    numbers = {"true": 1, "false": 0}
    values: dict[str, Any] = {
        name: int(numbers.get(fields[name], fields[name]))
        for name in family.declared()
        if name in fields
    }
    values |= family.tuner_id_form.kernels[kernel]
    values |= {"rhs_image": True} if fields.get("texture") else {}
    values |= {"mixed_precision": True} if fields.get("mixed") else {}
    dtype, target = fields.get("dtype", family.dtypes[0]), fields["target"] or ""
    if packed_width := fields.get("packed_width"):
        values["h0"] = _v1_strips(target, dtype)
        fields["k"] = int(packed_width) // _v1_width(dtype, values["h0"])
    fields.setdefault("d1", fields.get("m"))
    sizes: dict[str, Any] = {s: int(fields.get(s, 1)) for s in ("d1", "n", "k", "d2", "d3")}
    if 0 in sizes.values():
        raise ValueError("the id has a size of 0")
    found = GemmId(
        families.config(family, **values),
        frozenset(mark for mark in _MARKS if f"{mark}_" in fields.get("marks", "")),
        dtype, **sizes,
        adj_lhs=fields.get("adj_lhs") == "t", adj_rhs=fields.get("adj_rhs") == "t",
        has_dot8=bool(fields.get("has_dot8")),
        target=target.replace("5th gen", "5th Gen"), compute_units=int(fields["units"] or 0),
    )  # fmt: skip
    found.readings()  # refuses sizes that no kernel takes
    return found


def _v1_width(dtype: str, h0: int) -> int:
    """The elements that one step of K adds to a packed row of the v1 kernels."""
    return _V1_BLOCK_BYTES // NUMPY_TYPES[dtype].itemsize * h0


def _v1_strips(target: str, dtype: str) -> int:
    """A v1 id lacks h0, but each target's rules give their packed kernels only one value."""
    rules = acl_rules(_V1_RELEASE)["v1_kernel"]
    tree = rules.tree_for(target, dtype)
    answers = (leaf.answer for leaf in leaves(rules.trees[tree])) if tree else ()
    return next((one["h0"] for one in answers if isinstance(one, dict) and one["h0"]), 1)
