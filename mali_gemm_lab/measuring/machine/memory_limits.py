"""How much more memory the system will give this process."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import psutil

from mali_gemm_lab.core.device import DeviceInfo, MemoryLimit

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")
# By controller, which version 2 leaves empty: the files with the limit and the use, and the
# prefix of the lines in memory.stat that cover the groups below too.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
# Each with the field of psutil's memory_info that counts against it.
_PROCESS_LIMITS = {
    "address space": ("RLIMIT_AS", "vms"),
    "data": ("RLIMIT_DATA", "data"),
}


def _cgroups() -> Iterator[tuple[str, Path]]:
    """This process's groups and those above them. A container shows its own as the root."""
    with suppress(OSError):
        for line in _MEMBERSHIPS.read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller in _CGROUP_FILES:
                group = PurePosixPath(path.lstrip("/"))
                for folder in (group, *group.parents):
                    yield controller, _CGROUPS / controller / folder


def _shared_limits(own_bytes: int) -> Iterator[MemoryLimit]:
    machine = psutil.virtual_memory()
    yield MemoryLimit("machine", machine.available, machine.total - own_bytes)
    for controller, folder in _cgroups():
        limit_file, use_file, prefix = _CGROUP_FILES[controller]
        with suppress(OSError, ValueError):  # a group without a limit says "max"
            limit = int((folder / limit_file).read_text())
            if limit < machine.total:
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                # Cached files count as used, but make way.
                cached = sum(int(stat.get(f"{prefix}{x}_file", 0)) for x in ("active", "inactive"))
                used = int((folder / use_file).read_text()) - cached
                yield MemoryLimit("cgroup", limit - used, limit - own_bytes)


def memory_limits() -> tuple[MemoryLimit, ...]:
    process = psutil.Process()
    own = process.memory_info()
    limits = list(_shared_limits(own.rss))
    for kind, (name, counter) in _PROCESS_LIMITS.items():
        if not hasattr(psutil, name):  # macOS does not enforce these
            continue
        limit, _ = process.rlimit(getattr(psutil, name))
        if limit != psutil.RLIM_INFINITY:
            free = limit - getattr(own, counter)
            limits.append(MemoryLimit(kind, free, free))
    return tuple(limits)


def with_current_limits(info: DeviceInfo) -> DeviceInfo:
    """For a device that a worker on this machine holds. The worker's own limits stay as read."""
    workers_own = (limit for limit in info.host_limits if limit.kind in _PROCESS_LIMITS)
    return replace(info, host_limits=(*_shared_limits(0), *workers_own))
