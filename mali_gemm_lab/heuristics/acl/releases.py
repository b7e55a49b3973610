"""ACL's rule sets, each named after a release, and how they differ apart from their trees.

To add one, put its trees and targets in data/heuristics and list it in RELEASES.
"""

import re
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field

from mali_gemm_lab.heuristics.acl import kernel_types

DEFAULT_RELEASE = "24.04"
CURRENT_RELEASE = "52.5"


@dataclass(frozen=True, kw_only=True)
class ReleaseTraits:
    """Code asks for these, and never compares the names of releases."""

    decisions: tuple[str, ...]  # those made by trees; data/heuristics has a file for each
    aliases: tuple[str, ...] = ()  # later releases with the same rules
    unconfirmed_aliases: tuple[str, ...] = ()  # later releases whose rules could not be read
    based_on: str = ""  # the release that supplies whatever this one's files leave out
    # By target and type: ACL chooses MMUL's blocks if K % 4 = 0 and M is above this.
    mmul_above_m: Mapping[tuple[str, str], int] = field(default_factory=dict)
    tests_for_mmul: bool = False  # its rules read the facts `mmul` and `mmul_f16`
    # ACL looks for other names in an MLGO file, so trees under these targets are never asked.
    not_in_mlgo: tuple[str, ...] = ()
    spellings: Mapping[str, str] = field(default_factory=dict)  # of targets, in a tuner file
    # The float native kernel takes any right operand whose values are not constant, and it gets
    # blocks only from an MLGO file.
    has_float_native: bool = True
    sets_local_size: bool = False  # the operator overrides each family's default local size
    reads_h0_zero_as_one: bool = False  # in an MLGO file; otherwise h0=0 means no limit
    image_needs_both_blocks: bool = False  # both n0 and k0 must be whole pixels
    has_unused_g52_rules: bool = False


_IN_EVERY_RELEASE = ("kernel_type", *kernel_types.WITH_OWN_DECISION, "gemmlowp")
_SINCE_MATMUL = (*_IN_EVERY_RELEASE, "mmul_preferred", "matmul_variant", "matmul_config")


def _each(targets: str, dtype: str, limit: int) -> dict[tuple[str, str], int]:
    return {(target, dtype): limit for target in targets.split()}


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
        decisions=_SINCE_MATMUL,
        aliases=("24.11",),
        mmul_above_m=_each("g615 g715", "f32", 64) | _each("g615 g715", "f16", 64),
    ),
    CURRENT_RELEASE: ReleaseTraits(
        decisions=_SINCE_MATMUL,
        unconfirmed_aliases=("52.6", "52.7", "52.8", "53.0", "53.1", "53.2"),
        based_on=DEFAULT_RELEASE,
        mmul_above_m=_each("g615 g715 g620 g720 g1 fifthgen", "f32", 64)
        | _each("g1 fifthgen valhall g57 g68 g78ae g310 g510", "f16", 48),
        tests_for_mmul=True,
        not_in_mlgo=("fifthgen", "valhall", "bifrost"),
        spellings={"fifthgen": "5th Gen"},
    ),
}
# For every name that users may give, the release whose rules it has.
RELEASE_NAMES = {
    name: release
    for release, traits in RELEASES.items()
    for name in (release, *traits.aliases, *traits.unconfirmed_aliases)
}


def release_name(release: str | float) -> str:
    """A key of RELEASE_NAMES, from any spelling such as "v52.6.0". Raises ValueError."""
    text = str(release).strip().lower().removeprefix("v")
    name = re.sub(r"^(\d+\.\d+)\.\d+$", r"\1", text)
    if name not in RELEASE_NAMES:
        raise ValueError(f"unknown ACL release {release!r}: use one of {', '.join(RELEASE_NAMES)}")
    return name


def normalise_release(release: str | float) -> str:
    """Name the release whose rules apply: "v24.11" gives "24.04", which has the same rules.

    Raises:
        ValueError: The lab has no rules for that release.
    """
    name = release_name(release)
    rules = RELEASE_NAMES[name]
    if name in RELEASES[rules].unconfirmed_aliases:
        warnings.warn(
            f"ACL {name} is taken to have the rules of {rules}. That is not confirmed for f16 on "
            "the G57, G68, G78AE, G310, G510, G615, G715 and later GPUs: check it on the board "
            "with `mali-gemm-lab verify --run`",
            stacklevel=1,
        )
    return rules
