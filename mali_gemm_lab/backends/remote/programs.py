"""The programs that an agent has built. Their binaries are cached on this machine."""

import struct
from collections import OrderedDict
from dataclasses import dataclass, field

from mali_gemm_lab.backends import binary_cache
from mali_gemm_lab.backends.build_log import tidy_log
from mali_gemm_lab.backends.remote import wire
from mali_gemm_lab.backends.remote.link import BadReply, Link
from mali_gemm_lab.backends.remote.untrusted import plain_text
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.measuring.executor import BuildFailed, KernelLimits

_SLOTS = 256
_LIMITS = struct.Struct("<QQ")
_MOST_SOURCE_BYTES = wire.MOST_MESSAGE_BYTES // 2


@dataclass
class _Built:
    slot: int
    failure: str = ""
    kernels: dict[str, KernelLimits] = field(default_factory=dict)


class RemotePrograms:
    def __init__(self, link: Link, info: DeviceInfo) -> None:
        self._link, self._info = link, info
        self._built: OrderedDict[Program, _Built] = OrderedDict()

    def get(self, program: Program) -> int:
        """Its number in the agent. A bad one raises BuildFailed each time, but is built once."""
        if program not in self._built:
            self._build(program, binary_cache.load(self._info, program))
        self._built.move_to_end(program)
        if failure := self._built[program].failure:
            raise BuildFailed(failure)
        return self._built[program].slot

    def compile(self, program: Program) -> None:
        """Build from source, and leave the binary on disk for any process."""
        self._build(program, None)
        self.get(program)

    renew = compile

    def limits(self, program: Program, kernel: str) -> KernelLimits:
        def read(status: int, data: bytes) -> KernelLimits | str:
            if not status and len(data) != _LIMITS.size:
                raise BadReply("no limits for a kernel")
            return wire.status_name(status) if status else KernelLimits(*_LIMITS.unpack(data))

        request, known = (
            wire.u32(self.get(program)) + wire.text(kernel),
            self._built[program].kernels,
        )
        if kernel not in known:
            found = self._link.attempt(wire.Opcode.QUERY_KERNEL, request, _LIMITS.size, read)()
            if isinstance(found, str):
                raise BuildFailed(f"the source has no kernel named {kernel}: {found}")
            known[kernel] = found
        return known[kernel]

    def _build(self, program: Program, binary: bytes | None) -> None:
        if len(source := program.source.encode()) > _MOST_SOURCE_BYTES:
            raise BuildFailed(f"the source is past the limit of {_MOST_SOURCE_BYTES // 2**20} MiB")
        if program not in self._built:
            slot = len(self._built)
            self._built[program] = _Built(
                slot if slot < _SLOTS else self._built.popitem(last=False)[1].slot
            )
        built = self._built[program] = _Built(self._built[program].slot, "its build did not end")
        request = wire.u32(built.slot) + wire.text(" ".join(program.options))
        request += wire.u32(bool(binary)) + wire.counted(binary or source)
        status, output = self._link.attempt(
            wire.Opcode.BUILD_PROGRAM, request, wire.MOST_MESSAGE_BYTES, lambda *reply: reply
        )()
        if status and binary:  # the driver no longer takes it
            self._build(program, None)
        elif isinstance(error := wire.error_of(wire.Opcode.BUILD_PROGRAM, status), MemoryError):
            raise error
        elif status:
            built.failure = tidy_log(plain_text(output, 2**16).strip()) or str(error)
        else:
            built.failure = ""
            if output:
                binary_cache.save(self._info, program, output)
