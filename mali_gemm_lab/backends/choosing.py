"""Choose among one machine's devices."""

from collections.abc import Iterable

from mali_gemm_lab.core.device import DeviceInfo

_RANKS = {"gpu": 0, "cpu": 1, "other": 2}


def rank(info: DeviceInfo) -> tuple[bool, int]:
    """Malis come first, then other GPUs, then CPUs."""
    return not info.is_mali, _RANKS[info.kind]


def best_first(devices: Iterable[DeviceInfo]) -> list[DeviceInfo]:
    return sorted(devices, key=rank)


def matching(name: str, devices: list[DeviceInfo]) -> list[DeviceInfo]:
    wanted = name.strip().casefold()
    return (
        [info for info in devices if wanted in info.platform.casefold()]
        or [info for info in devices if wanted in info.name.casefold()]
        # PoCL's platform spells its name out, and is known by the short one in its version.
        or [info for info in devices if wanted in info.driver.casefold()]
    )
