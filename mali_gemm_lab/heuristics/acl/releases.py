"""ACL's rule sets, each named after a release, and how they differ apart from their trees.

To add one, put its trees and targets in data/heuristics and list it in RELEASES.
"""

from dataclasses import dataclass

from mali_gemm_lab.heuristics.acl import kernel_types

DEFAULT_RELEASE = "24.04"


@dataclass(frozen=True, kw_only=True)
class ReleaseTraits:
    """Code asks for these, and never compares the names of releases."""

    decisions: tuple[str, ...]  # those made by trees; data/heuristics has a file for each
    aliases: tuple[str, ...] = ()  # later releases with the same rules
    mmul_targets: tuple[str, ...] = ()  # their float products use MMUL if K % 4 = 0 and M > 64
    # The float native kernel takes any right operand whose values are not constant, and it gets
    # blocks only from an MLGO file.
    has_float_native: bool = True
    sets_local_size: bool = False  # the operator overrides each family's default local size
    reads_h0_zero_as_one: bool = False  # in an MLGO file; otherwise h0=0 means no limit
    image_needs_both_blocks: bool = False  # both n0 and k0 must be whole pixels
    has_unused_g52_rules: bool = False


_IN_EVERY_RELEASE = ("kernel_type", *kernel_types.WITH_OWN_DECISION, "gemmlowp")
RELEASES = {
    "21.02": ReleaseTraits(
        decisions=(*_IN_EVERY_RELEASE, "v1_kernel"),
        has_float_native=False,
        sets_local_size=True,
        reads_h0_zero_as_one=True,
        image_needs_both_blocks=True,
        has_unused_g52_rules=True,
    ),
    DEFAULT_RELEASE: ReleaseTraits(
        decisions=(*_IN_EVERY_RELEASE, "mmul_preferred", "matmul_variant", "matmul_config"),
        aliases=("24.11",),
        mmul_targets=("g615", "g715"),
    ),
}
# For every name that users may give, the release whose rules it has.
RELEASE_NAMES = {
    name: release for release, traits in RELEASES.items() for name in (release, *traits.aliases)
}


def normalise_release(release: str | float) -> str:
    """Name the release whose rules apply: "v24.11" gives "24.04", which has the same rules.

    Raises:
        ValueError: The lab has no rules for that release.
    """
    text = str(release).strip().lower().removeprefix("v")
    if text not in RELEASE_NAMES:
        raise ValueError(f"unknown ACL release {release!r}: use one of {', '.join(RELEASE_NAMES)}")
    return RELEASE_NAMES[text]
