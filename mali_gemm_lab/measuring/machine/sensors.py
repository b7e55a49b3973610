"""A device's clock, governor, temperature and throttling, from Linux's sysfs."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.measuring.executor import Reading

SYSFS_VARIABLE = "MALI_GEMM_LAB_SYSFS"
SYSFS = Path("/sys")
# A cap is lifted some degrees below the trip point that set it.
HYSTERESIS_C = 5.0
# Stands for the trip point of a zone that declares none.
HOT_C = 85.0

# A devfreq node is ADDRESS.NAME. Buses such as soc:bus-gpu have nodes too, and must not match.
_MALI_NODE = re.compile(
    r"([0-9a-f]+\.|soc:)?(gpu|gpufreq|mali|midgard|bifrost|valhall|g3d|t\d\dx)\d*"
    r"([-_](mali|gpu|panfrost|panthor))?"
)
_GPU_ZONE = re.compile(r"(?<![a-z])(gpu|g3d|mali)")
_CPU_ZONE = re.compile(r"cpu|bigcore|littlecore|x86_pkg_temp")
_GPU_COOLER = re.compile(r"thermal-gpu(freq|core)-\d+")
_NUMBERED_COOLER = re.compile(r"thermal-devfreq-\d+")
_CPU_COOLER = re.compile(r"cpufreq-cpu\d+|thermal-cpufreq-\d+|intel_powerclamp")


def _text(path: str | Path) -> str:
    """Empty where the file is missing or, as while a GPU is powered down, fails to read."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            return os.read(descriptor, 4096).decode("ascii", "replace").strip()
        finally:
            os.close(descriptor)
    except OSError:
        return ""


def _number(path: str | Path) -> int | None:
    try:
        return int(_text(path))
    except ValueError:
        return None


def _celsius(path: str | Path) -> float | None:
    millidegrees = _number(path)
    # Drivers give absolute zero and the like for a sensor that is off.
    if millidegrees is None or not -60_000 < millidegrees < 200_000:
        return None
    return millidegrees / 1000


def _entries(folder: Path, prefix: str = "") -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if path.name.startswith(prefix))
    except OSError:
        return []


def _type(folder: Path) -> str:
    return _text(folder / "type").lower()


def _cools(zone: Path, cooler: Path) -> bool:
    return any(link.resolve().name == cooler.name for link in _entries(zone, "cdev"))


def _hot_from(zone: Path) -> float:
    trips = (
        _celsius(path.with_name(path.name.replace("_type", "_temp")))
        for path in _entries(zone, "trip_point_")
        if path.name.endswith("_type") and _text(path) == "passive"
    )
    return min((trip for trip in trips if trip), default=HOT_C) - HYSTERESIS_C


@dataclass
class _Sources:
    """Where a device's figures are. Frequencies are in the files' own unit."""

    clock: str = ""
    governor: str = ""
    cap: str = ""
    top: int = 0
    units_per_mhz: float = 1e6
    zones: list[Path] = field(default_factory=list)
    coolers: list[Path] = field(default_factory=list)


def _mali_sources(root: Path, zones: list[Path], coolers: list[Path]) -> _Sources:
    nodes = _entries(root / "class/devfreq")
    own = _entries(root / "class/misc/mali0/device/devfreq")
    own += [node for node in nodes if _MALI_NODE.fullmatch(node.name.lower())]
    gpu_zones = [zone for zone in zones if _GPU_ZONE.search(_type(zone))]

    def is_own(cooler: Path) -> bool:
        kind = _type(cooler)
        if _NUMBERED_COOLER.fullmatch(kind):
            # Older kernels only number these, and the NPU and the memory have one too.
            return bool(own and len(nodes) == 1) or any(_cools(z, cooler) for z in gpu_zones)
        named = any(kind == f"devfreq-{node.name.lower()}" for node in own)
        return named or bool(_GPU_COOLER.fullmatch(kind))

    sources = _Sources(coolers=list(filter(is_own, coolers)))
    # Amlogic's GPU has no zone of its own: take the one that slows it down.
    sources.zones = gpu_zones or [z for z in zones if any(_cools(z, c) for c in sources.coolers)]
    if own:
        sources.clock, sources.governor, sources.cap = (
            str(own[0] / name) for name in ("cur_freq", "governor", "max_freq")
        )
        steps = _text(own[0] / "available_frequencies").split()
        sources.top = max((int(step) for step in steps if step.isdecimal()), default=0)
    return sources


def _cpu_sources(root: Path, zones: list[Path], coolers: list[Path]) -> _Sources:
    sources = _Sources(
        units_per_mhz=1e3,
        zones=[zone for zone in zones if _CPU_ZONE.search(_type(zone))],
        coolers=[cooler for cooler in coolers if _CPU_COOLER.fullmatch(_type(cooler))],
    )
    cpus = root / "devices/system/cpu"
    policies = [*_entries(cpus / "cpufreq", "policy"), cpus / "cpu0/cpufreq"]
    fastest = max(policies, key=lambda policy: _number(policy / "cpuinfo_max_freq") or 0)
    sources.clock, sources.governor, sources.cap = (
        str(fastest / f"scaling_{name}") for name in ("cur_freq", "governor", "max_freq")
    )
    sources.top = _number(fastest / "cpuinfo_max_freq") or 0
    return sources


class Sensors:
    """Finds a Mali's or a CPU's files once. Any other device reads as unknown."""

    def __init__(self, info: DeviceInfo, root: Path = SYSFS) -> None:
        if Path(root) == SYSFS:
            root = Path(os.environ.get(SYSFS_VARIABLE) or SYSFS)
        self._sources = _Sources()
        if info.is_mali or info.kind == "cpu":
            thermal = Path(root, "class/thermal")
            find = _mali_sources if info.is_mali else _cpu_sources
            self._sources = find(
                Path(root), _entries(thermal, "thermal_zone"), _entries(thermal, "cooling_device")
            )
        self._zones = [(str(zone / "temp"), _hot_from(zone)) for zone in self._sources.zones]
        self._coolers = [str(cooler / "cur_state") for cooler in self._sources.coolers]

    def read(self) -> Reading:
        sources = self._sources
        clock = _number(sources.clock)
        zones = [(c, hot) for path, hot in self._zones if (c := _celsius(path)) is not None]
        return Reading(
            clock / sources.units_per_mhz if clock and clock > 0 else None,
            _text(sources.governor),
            max((celsius for celsius, _ in zones), default=None),
            self._throttled(any(celsius >= hot for celsius, hot in zones) if zones else None),
        )

    def _throttled(self, hot: bool | None) -> bool | None:
        states = [state for state in map(_number, self._coolers) if state is not None]
        if any(state > 0 for state in states):
            return True
        cap, top = _number(self._sources.cap), self._sources.top
        if cap and top and cap >= top:
            return False
        # A cap on a cool device is its owner's doing, as when pinning the clock to measure.
        if cap and top and hot is not None:
            return hot
        return False if states else None
