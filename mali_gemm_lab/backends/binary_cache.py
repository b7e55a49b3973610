"""Compiled programs on disk, shared between processes. A write is one rename, so needs no lock."""

import hashlib
import uuid
from contextlib import suppress
from pathlib import Path

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.resources import home

CACHE_BYTES = 2**29
_DIGEST_BYTES = 32


def _folder() -> Path:
    return home() / "binaries"


def _path(device: DeviceInfo, program: Program) -> Path:
    identity = (device.platform, device.name, device.driver, *program.options, program.source)
    # The width tells apart CPUs that share a name and a home folder, as virtual machines can.
    text = "\0".join((str(device.vector_width), *identity))
    if device.remote:  # it may claim any name, and its binaries must reach no other machine
        text = f"{device.remote.address}\0{text}"
    return _folder() / f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.bin"


def has(device: DeviceInfo, program: Program) -> bool:
    return _path(device, program).exists()


def load(device: DeviceInfo, program: Program) -> bytes | None:
    try:
        stored = _path(device, program).read_bytes()
    except OSError:
        return None
    digest, binary = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    # Drivers trust a binary, and crash on one that a power cut has damaged.
    return binary if hashlib.sha256(binary).digest() == digest else None


def save(device: DeviceInfo, program: Program, binary: bytes) -> None:
    """A cache that cannot be written only costs time."""
    draft = _folder() / f"{uuid.uuid4().hex}.tmp"
    with suppress(OSError):
        try:
            draft.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(hashlib.sha256(binary).digest() + binary)
            draft.replace(_path(device, program))
        finally:
            draft.unlink(missing_ok=True)


def prune() -> None:
    """Delete the oldest binaries beyond CACHE_BYTES."""
    with suppress(OSError):
        files = [(path.stat(), path) for path in _folder().iterdir()]
        kept = 0
        for status, path in sorted(files, key=lambda item: -item[0].st_mtime):
            kept += status.st_size
            if kept > CACHE_BYTES:
                path.unlink()
