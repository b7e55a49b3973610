"""The four kinds of tree in an MLGO file, what their leaves hold, and which leaves ACL can run."""

from __future__ import annotations

from functools import lru_cache

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.families import Family
from mali_gemm_lab.heuristics.acl import kernel_types
from mali_gemm_lab.heuristics.acl.releases import RELEASES
from mali_gemm_lab.heuristics.trees.nodes import Fields

TYPE = "gemm-type"
NATIVE = "gemm-config-native"
ONLY_RHS = "gemm-config-reshaped-only-rhs"
RESHAPED = "gemm-config-reshaped"
KINDS = (TYPE, NATIVE, ONLY_RHS, RESHAPED)
KERNELS = {
    NATIVE: kernel_types.NATIVE,
    ONLY_RHS: kernel_types.RESHAPED_ONLY_RHS,
    RESHAPED: kernel_types.RESHAPED,
}
WORDS = {kernel.replace("_", "-"): kernel for kernel in KERNELS.values()}
SIZES = {
    NATIVE: ("m0", "n0", "k0"),
    ONLY_RHS: ("m0", "n0", "k0", "h0"),
    RESHAPED: ("m0", "n0", "k0", "v0", "h0"),
}
FLAGS = {
    NATIVE: (),
    ONLY_RHS: ("rhs_interleave", "rhs_transpose", "rhs_image"),
    RESHAPED: ("lhs_interleave", "rhs_interleave", "rhs_transpose", "rhs_image"),
}
LARGEST_INT = 2**31 - 1

# A leaf as the file has it: a word, or a config's integers.
LeafValue = str | tuple[int, ...]


def fields_of(kind: str, value: LeafValue) -> Fields:
    """A leaf's value under the names that ACL's built-in rules use."""
    if isinstance(value, str):
        return {"kernel_type": WORDS[value]}
    fields = dict(zip(SIZES[kind] + FLAGS[kind], value, strict=True))
    if kind == RESHAPED:
        fields["lhs_transpose"] = 1 - fields["rhs_transpose"]
    return fields


def value_of(kind: str, fields: Fields) -> LeafValue:
    if kind == TYPE:
        return fields["kernel_type"].replace("_", "-")
    return tuple(int(fields.get(name, 0)) for name in SIZES[kind] + FLAGS[kind])


def discarded_kernel(quantized: bool) -> str:
    """The kernel that ACL never takes from a file."""
    return kernel_types.RESHAPED if quantized else kernel_types.NATIVE


def can_name(config: Config) -> bool:
    """Whether leaves can express `config`, apart from its local size."""
    return config.in_mlgo and not config.stated().keys() & {"mixed_precision", "dot8"}


def zero_blocks(fields: Fields) -> list[str]:
    """The sizes that are 0, which fails an assertion in ACL before it validates the leaf."""
    return [name for name in ("m0", "n0", "v0") if fields.get(name) == 0]


def refusals(family: Family, fields: Fields, release: str) -> tuple[str, ...]:
    """Why the kernel of `family` refuses a leaf on every shape and device."""
    unclamped = tuple(item for item in fields.items() if item[0] not in ("v0", "h0"))
    return _refusals(family, unclamped, release)


@lru_cache(maxsize=4096)
def _refusals(family: Family, items: tuple[tuple[str, int], ...], release: str) -> tuple[str, ...]:
    fields, known = dict(items), family.declared()
    config = families.config(family, **{n: v for n, v in fields.items() if n in known})
    reasons = list(config.range_refusals())
    if fields.get("rhs_image"):
        if "rhs_image" not in known:
            reasons.append("it cannot read an image")
        elif RELEASES[release].image_needs_both_blocks and {fields["n0"], fields["k0"]} & {2, 3}:
            reasons.append("an image needs both n0 and k0 to be 4, 8 or 16")
    return tuple(reasons)
