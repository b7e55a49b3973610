"""What a remote machine reveals of its clock, its temperature and its memory."""

import math
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePath, PurePosixPath

from mali_gemm_lab.backends.remote import wire
from mali_gemm_lab.backends.remote.link import Link
from mali_gemm_lab.backends.remote.startup import Machine
from mali_gemm_lab.backends.remote.transport import Transport
from mali_gemm_lab.backends.remote.untrusted import plain_text
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import Unreachable
from mali_gemm_lab.measuring.executor import Reading
from mali_gemm_lab.measuring.machine.sensors import Sensors

_FILE_BYTES, _LISTING_BYTES = 4096, 2**19
# A reading costs a round trip, and Android's costs a new connection. Heat changes slowly.
_FILES_EVERY_S, _ANDROID_EVERY_S = 0.5, 5.0
_ANDROID_TYPES = {"cpu": "0", "gpu": "1"}
_MODERATE = 2  # of Android's thermal statuses, the first that slows a device noticeably


class RemoteFiles:
    def __init__(self, link: Link) -> None:
        self._link = link

    def texts(self, paths: Sequence[PurePath]) -> list[str]:
        asked = [
            self._link.ask(wire.Opcode.READ_FILE, wire.text(str(path)), _FILE_BYTES, bytes)
            for path in paths
        ]
        return [plain_text(reply(), _FILE_BYTES).strip() for reply in asked]

    def entries(self, folder: PurePath) -> dict[str, str]:
        data = self._link.ask(
            wire.Opcode.LIST_FOLDER, wire.text(str(folder)), _LISTING_BYTES, bytes
        )()
        parts = [PurePosixPath(plain_text(part, 256)).name for part in data.split(b"\0")[:1024]]
        return dict(zip(parts[::2], parts[1::2], strict=False))

    def memory_bytes(self, field: str = "MemAvailable") -> float:
        [listing] = self.texts([PurePosixPath("/proc/meminfo")])
        found = re.search(field + r":\s*(\d{1,15}) kB", listing)
        return int(found[1]) * 1024 if found else math.inf


def thermal_service_reading(dump: str, kind: str) -> Reading:
    """From `dumpsys thermalservice`, which needs no root. Its cached temperatures are stale."""
    status = re.search(r"^Thermal Status: (\d)", dump, re.MULTILINE)
    current = dump.partition("Current temperatures from HAL")[2]
    found = re.findall(r"Temperature\{mValue=(\d{1,3}(?:\.\d+)?), mType=(\d+),", current)
    celsius = [float(value) for value, part in found if part == _ANDROID_TYPES.get(kind)]
    return Reading(
        temperature_c=max(filter(None, celsius), default=None),
        throttled=int(status[1]) >= _MODERATE if status else None,
    )


class RemoteSensors:
    def __init__(
        self, link: Link, transport: Transport, machine: Machine, info: DeviceInfo
    ) -> None:
        self._files = Sensors(info, PurePosixPath(machine.sysfs or "/sys"), RemoteFiles(link))
        self._transport, self._kind = transport, info.kind
        self._of_files = self._of_android = Reading()
        self._files_due = 0.0
        self._android_due = 0.0 if machine.model else math.inf

    def read(self) -> Reading:
        if (now := time.monotonic()) >= self._files_due:
            self._of_files, self._files_due = self._files.read(), now + _FILES_EVERY_S
        if now >= self._android_due:
            with suppress(Unreachable):  # the link will tell, if it is gone
                dump = self._transport.run("dumpsys thermalservice", limit_s=10)[1]
                self._of_android = thermal_service_reading(plain_text(dump, 2**16), self._kind)
            self._android_due = time.monotonic() + _ANDROID_EVERY_S
        files, android = self._of_files, self._of_android
        verdicts = [one.throttled for one in (files, android) if one.throttled is not None]
        return files._replace(
            temperature_c=android.temperature_c
            if files.temperature_c is None
            else files.temperature_c,
            throttled=any(verdicts) if verdicts else None,
        )
