"""One agent with one device open, and all that it holds."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from mali_gemm_lab.backends.choosing import best_first, matching
from mali_gemm_lab.backends.remote import wire
from mali_gemm_lab.backends.remote.blobs import Blobs
from mali_gemm_lab.backends.remote.facts import LIBRARY_VARIABLE, listed_devices
from mali_gemm_lab.backends.remote.programs import RemotePrograms
from mali_gemm_lab.backends.remote.sensors import RemoteFiles, RemoteSensors
from mali_gemm_lab.backends.remote.startup import start_agent
from mali_gemm_lab.backends.remote.transport import Transport
from mali_gemm_lab.core.address import Address
from mali_gemm_lab.core.device import DeviceInfo, RemotePlace
from mali_gemm_lab.core.errors import NoDevice

STARTING_LIMIT_S = 100.0
_BUFFERS = 1024
_USABLE_MEMORY = 0.75
_BOOT, _BOARD, _CORES = map(
    PurePosixPath,
    (
        "/proc/sys/kernel/random/boot_id",
        "/proc/device-tree/model",
        "/sys/devices/system/cpu/online",
    ),
)


class Connection:
    """Of the devices that match the address, the best `skipped` are passed over."""

    def __init__(self, address: Address, skipped: int = 0) -> None:
        self._transport = Transport(address)
        self.link, self._machine = start_agent(self._transport)
        self.link.limit_work(STARTING_LIMIT_S)
        self.files, address = RemoteFiles(self.link), self._transport.address
        listed = listed_devices(self.link, address.machine, os.environ.get(LIBRARY_VARIABLE, ""))
        if not (matches := matching(address.pick, best_first(listed))):
            present = ", ".join(f"{info.name} on {info.platform}" for info in listed)
            raise NoDevice(
                f"no device of {address.machine} matches {address.pick!r}: it has {present}"
            )
        chosen, self.has_others = matches[skipped % len(matches)], len(matches) > skipped + 1
        self.link.post(wire.Opcode.OPEN_DEVICE, wire.u32(listed.index(chosen)))
        self.info = self._placed(chosen, address)
        self.blobs, self.programs = Blobs(self.link), RemotePrograms(self.link, self.info)
        self.unused_buffers = list(range(_BUFFERS))
        self.dropped_buffers: list[int] = []  # those of executors that are gone

    def _placed(self, info: DeviceInfo, address: Address) -> DeviceInfo:
        """Phones of one model share their results. Two models with one GPU must not."""
        boot, board, online = self.files.texts([_BOOT, _BOARD, _CORES])
        model = self._machine.model or " ".join(board.split())[:80]
        with suppress(OSError):
            boot = "" if boot == Path(_BOOT).read_text().strip() else boot or address.machine
        last_core = online.replace(",", "-").rpartition("-")[2][:3]
        place = RemotePlace(
            str(address), model, boot, int(last_core) + 1 if last_core.isdecimal() else 1
        )
        # Not in the name, in which ACL's rules would read a phone such as the G72 as a GPU.
        driver = f"{info.driver}; on {model}" if model else info.driver
        if info.is_mali or info.kind == "cpu":  # drivers claim all of it, but the system needs some
            usable = _USABLE_MEMORY * self.files.memory_bytes("MemTotal")
            info = replace(info, memory_bytes=int(min(info.memory_bytes, usable)))
        return replace(info, driver=driver, remote=place, shares_host_memory=False)

    @cached_property
    def sensors(self) -> RemoteSensors:
        return RemoteSensors(self.link, self._transport, self._machine, self.info)
