"""Bytes that the laptop and the agent both hold, so that they cross the link only once.

A sweep sends the same operands and guard zones again and again, and most configs give the very same
result. The agent compares what it reads with these, byte for byte, and names the one that is equal.
"""

from collections import OrderedDict
from itertools import islice

from mali_gemm_lab.backends.remote import wire
from mali_gemm_lab.backends.remote.link import BadReply, Link, Reply
from mali_gemm_lab.measuring.executor import DriverError

MOST_BYTES = 2**22  # in one blob
_IDS = 4096
_KEPT_BLOBS, _KEPT_BYTES = 1024, 2**26
_MOST_CANDIDATES = 32


class Blobs:
    def __init__(self, link: Link) -> None:
        self._link, self._free = link, list(range(_IDS))
        self._ids: OrderedDict[bytes, int] = OrderedDict()  # the last used is last
        self._held_bytes = 0
        self._unwanted: list[int] = []  # the agent has yet to be told to drop these

    def write(self, buffer: int, offset: int, data: bytes) -> None:
        if data in self._ids:
            self._ids.move_to_end(data)
            number = self._ids[data]
        else:
            number = self._new_id()
            self._keep(data, number)
            self._link.post(wire.Opcode.KEEP_BLOB, wire.u32(number) + wire.counted(data))
        self._link.post(
            wire.Opcode.WRITE_BUFFER, wire.u32(buffer) + wire.u64(offset) + wire.u32(number)
        )

    def read(self, buffer: int, offset: int, size: int) -> Reply[bytes]:
        fresh = self._new_id()
        alike = (
            (number, data) for data, number in reversed(self._ids.items()) if len(data) == size
        )
        candidates = dict(islice(alike, _MOST_CANDIDATES))

        def take(reply: bytes) -> bytes:
            number, data = int.from_bytes(reply[:4], "little"), reply[4:]
            if len(reply) == 4 and number in candidates:
                self._free.append(fresh)
                if (data := candidates[number]) in self._ids:
                    self._ids.move_to_end(data)
            elif number == fresh and len(data) == size:
                self._keep(data, fresh)
            else:
                raise BadReply("other bytes than were asked for")
            return data

        request = (
            wire.u32(buffer)
            + wire.u64(offset, size)
            + wire.u32(fresh, len(candidates), *candidates)
        )
        return self._link.ask(wire.Opcode.READ_BUFFER, request, 4 + size, take)

    def _keep(self, data: bytes, number: int) -> None:
        if data in self._ids:  # two reads that were on their way together
            self._unwanted.append(number)
        else:
            self._ids[data] = number
            self._held_bytes += len(data)

    def _new_id(self) -> int:
        while self._held_bytes > _KEPT_BYTES or len(self._ids) > _KEPT_BLOBS:
            data, number = self._ids.popitem(last=False)
            self._held_bytes -= len(data)
            self._unwanted.append(number)
        while self._unwanted:
            self._link.post(wire.Opcode.KEEP_BLOB, wire.u32(number := self._unwanted.pop(), 0))
            self._free.append(number)
        if not self._free:
            raise DriverError("too many downloads are on their way at once")
        return self._free.pop()
