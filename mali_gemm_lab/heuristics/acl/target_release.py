"""Whose built-in rules are meant: those for one GPU, in one release of ACL."""

from __future__ import annotations

from dataclasses import dataclass

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Sizes
from mali_gemm_lab.heuristics.acl.device_facts import device_target
from mali_gemm_lab.heuristics.acl.releases import (
    DEFAULT_RELEASE,
    RELEASES,
    ReleaseTraits,
    normalise_release,
)
from mali_gemm_lab.heuristics.acl.targets import architecture, resolve_target


@dataclass(frozen=True)
class TargetRelease:
    """Public functions take `target` and `release` as users type them, and make this value once."""

    target: str | None = None  # None: no GPU is meant, so ACL has no choice
    release: str = DEFAULT_RELEASE

    @classmethod
    def named(cls, target: str | None, release: str | float = DEFAULT_RELEASE) -> TargetRelease:
        """From any spelling, such as "Mali-G610 r0p0" and "v24.11"."""
        release = normalise_release(release)
        return cls(None if target is None else resolve_target(target, release), release)

    @property
    def traits(self) -> ReleaseTraits:
        return RELEASES[self.release]

    @property
    def architecture(self) -> str | None:
        return self.target and architecture(self.target, self.release)

    @property
    def spelling(self) -> str:
        """The target as this release writes it in a tuner file."""
        return self.traits.spellings.get(str(self.target), str(self.target))

    def mmul_above_m(self, dtype: str) -> int | None:
        """The M above which the rules choose MMUL's blocks if K % 4 = 0, or else None."""
        return self.traits.mmul_above_m.get((str(self.target), dtype))

    @property
    def operators_local_size(self) -> Sizes | None:
        """What the GEMM operator gives any but its oldest kernels; None leaves them their own."""
        if not self.traits.sets_local_size:
            return None
        return (128, 1, 1) if self.architecture == "midgard" else DRIVERS_CHOICE

    @property
    def in_mlgo(self) -> bool:
        """Whether ACL can find this target's trees in an MLGO file."""
        return self.target not in self.traits.not_in_mlgo

    @property
    def why_not_in_mlgo(self) -> str:
        return (
            f"No MLGO file can address the target {self.target} in ACL {self.release}. That "
            "release calls every GPU that it does not know '5th Gen', which its parser refuses. "
            "This shuts out the G625, G725, G925, and an RK3588 whose driver says Mali-LODX."
        )

    def or_that_of(self, device: DeviceInfo) -> TargetRelease:
        """Without a target, a Mali stands for its own."""
        return TargetRelease(self.target or device_target(device, self.release), self.release)
