"""How a point is timed. Times taken under different protocols are never pooled."""

from dataclasses import dataclass

from mali_gemm_lab.core.values import as_flag, as_int_between

# Raise this with any change that makes new times incomparable with stored ones.
VERSION = 1
MAX_SAMPLES = 100_000


@dataclass(frozen=True)
class TimingProtocol:
    samples: int | None = None  # None samples until the spread has settled
    cold: bool = False

    def __post_init__(self) -> None:
        if self.samples is not None:
            vars(self)["samples"] = as_int_between("samples", self.samples, 1, MAX_SAMPLES)
        vars(self)["cold"] = as_flag("cold", self.cold)

    def __str__(self) -> str:
        return f"v{VERSION}-{'cold' if self.cold else 'warm'}-{self.samples or 'auto'}"
