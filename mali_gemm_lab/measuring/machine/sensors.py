"""A device's clock, governor, temperature and throttling, from Linux's sysfs."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.measuring.executor import Reading
from mali_gemm_lab.measuring.machine.system_files import LocalFiles, SystemFiles

SYSFS_VARIABLE = "MALI_GEMM_LAB_SYSFS"
SYSFS = Path("/sys")
# A cap is lifted some degrees below the trip point that set it.
HYSTERESIS_C = 5.0
# Stands for the trip point of a zone that declares none.
HOT_C = 85.0
_CLOCK_FILES = ("cur_freq", "governor", "max_freq")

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


def _number(text: str) -> int | None:
    return int(text) if re.fullmatch(r"-?\d{1,15}", text) else None


def _celsius(text: str) -> float | None:
    millidegrees = _number(text)
    # Drivers give absolute zero and the like for a sensor that is off.
    if millidegrees is None or not -60_000 < millidegrees < 200_000:
        return None
    return millidegrees / 1000


def _entries(files: SystemFiles, folder: PurePath, prefix: str = "") -> list[PurePath]:
    return [folder / name for name in sorted(files.entries(folder)) if name.startswith(prefix)]


def _types(files: SystemFiles, root: PurePath, prefix: str) -> dict[PurePath, str]:
    folders = _entries(files, root / "class/thermal", prefix)
    types = files.texts([folder / "type" for folder in folders])
    return dict(zip(folders, map(str.lower, types), strict=True))


def _cools(files: SystemFiles, zone: PurePath, cooler: PurePath) -> bool:
    links = files.entries(zone).items()
    return any(name.startswith("cdev") and target == cooler.name for name, target in links)


def _hot_from(files: SystemFiles, zone: PurePath) -> float:
    trips = [path for path in _entries(files, zone, "trip_point_") if path.name.endswith("_type")]
    passive = [
        path.with_name(path.name.replace("_type", "_temp"))
        for path, kind in zip(trips, files.texts(trips), strict=True)
        if kind == "passive"
    ]
    return min(filter(None, map(_celsius, files.texts(passive))), default=HOT_C) - HYSTERESIS_C


@dataclass
class _Sources:
    """Where a device's figures are. Frequencies are in the files' own unit."""

    clock: dict[str, PurePath] = field(default_factory=dict)  # by the names in _CLOCK_FILES
    top: int = 0
    units_per_mhz: float = 1e6
    zones: list[PurePath] = field(default_factory=list)
    coolers: list[PurePath] = field(default_factory=list)


def _mali_sources(files: SystemFiles, root: PurePath) -> _Sources:
    zones, coolers = _types(files, root, "thermal_zone"), _types(files, root, "cooling_device")
    nodes, mali = _entries(files, root / "class/devfreq"), root / "class/misc/mali0/device"
    own = _entries(files, mali / "devfreq")
    own += [node for node in nodes if _MALI_NODE.fullmatch(node.name.lower())]
    gpu_zones = [zone for zone, kind in zones.items() if _GPU_ZONE.search(kind)]

    def is_own(cooler: PurePath) -> bool:
        if _NUMBERED_COOLER.fullmatch(kind := coolers[cooler]):
            # Older kernels only number these, and the NPU and the memory have one too.
            return bool(own and len(nodes) == 1) or any(_cools(files, z, cooler) for z in gpu_zones)
        named = any(kind == f"devfreq-{node.name.lower()}" for node in own)
        return named or bool(_GPU_COOLER.fullmatch(kind))

    sources = _Sources(coolers=list(filter(is_own, coolers)))
    # Amlogic's GPU has no zone of its own: take the one that slows it down.
    sources.zones = gpu_zones or [
        zone for zone in zones if any(_cools(files, zone, cooler) for cooler in sources.coolers)
    ]
    if own:
        sources.clock = {name: own[0] / name for name in _CLOCK_FILES}
        steps = files.texts([own[0] / "available_frequencies"])[0].split()
        sources.top = max(filter(None, map(_number, steps)), default=0)
    else:  # a Pixel's driver does without devfreq
        sources.clock, sources.units_per_mhz = {"cur_freq": mali / "cur_freq"}, 1e3
    return sources


def _cpu_sources(files: SystemFiles, root: PurePath) -> _Sources:
    zones, coolers = _types(files, root, "thermal_zone"), _types(files, root, "cooling_device")
    cpus = root / "devices/system/cpu"
    policies = [*_entries(files, cpus / "cpufreq", "policy"), cpus / "cpu0/cpufreq"]
    tops = [_number(top) or 0 for top in files.texts([p / "cpuinfo_max_freq" for p in policies])]
    return _Sources(
        clock={name: policies[tops.index(max(tops))] / f"scaling_{name}" for name in _CLOCK_FILES},
        top=max(tops),
        units_per_mhz=1e3,
        zones=[zone for zone, kind in zones.items() if _CPU_ZONE.search(kind)],
        coolers=[cooler for cooler, kind in coolers.items() if _CPU_COOLER.fullmatch(kind)],
    )


class Sensors:
    """Finds a Mali's or a CPU's files once. Any other device reads as unknown."""

    def __init__(
        self, info: DeviceInfo, root: PurePath = SYSFS, files: SystemFiles | None = None
    ) -> None:
        if root == SYSFS and files is None:
            root = Path(os.environ.get(SYSFS_VARIABLE) or SYSFS)
        self._files = files = files or LocalFiles()
        self._sources = _Sources()
        if info.is_mali or info.kind == "cpu":
            self._sources = (_mali_sources if info.is_mali else _cpu_sources)(files, PurePath(root))
        self._zones = {zone / "temp": _hot_from(files, zone) for zone in self._sources.zones}
        self._coolers = [cooler / "cur_state" for cooler in self._sources.coolers]
        self._paths = [*self._sources.clock.values(), *self._zones, *self._coolers]

    def read(self) -> Reading:
        texts = dict(zip(self._paths, self._files.texts(self._paths), strict=True))
        found = {name: texts[path] for name, path in self._sources.clock.items()}
        clock, governor, cap = (found.get(name, "") for name in _CLOCK_FILES)
        zones = [
            (c, hot) for p, hot in self._zones.items() if (c := _celsius(texts[p])) is not None
        ]
        states = [state for path in self._coolers if (state := _number(texts[path])) is not None]
        is_hot = any(celsius >= hot for celsius, hot in zones) if zones else None
        return Reading(
            max(_number(clock) or 0, 0) / self._sources.units_per_mhz or None,
            governor,
            max((celsius for celsius, _ in zones), default=None),
            self._throttled(states, _number(cap), is_hot),
        )

    def _throttled(self, states: list[int], cap: int | None, hot: bool | None) -> bool | None:
        if any(state > 0 for state in states):
            return True
        top = self._sources.top
        if cap and top and cap >= top:
            return False
        # A cap on a cool device is its owner's doing, as when pinning the clock to measure.
        if cap and top and hot is not None:
            return hot
        return False if states else None
