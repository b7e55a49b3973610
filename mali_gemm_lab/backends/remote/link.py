"""The connection to one agent. Requests are queued, and go out together when a reply is needed.

Nothing that arrives is trusted: every size is checked against what was asked for.
"""

import math
import os
import select
import subprocess
import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Generic, TypeVar

from mali_gemm_lab.backends.remote import wire
from mali_gemm_lab.backends.remote.untrusted import plain_line, plain_text
from mali_gemm_lab.core.errors import NoDevice, Unreachable
from mali_gemm_lab.processes.failures import Crashed, TimedOut

# A busy agent reports four times a second, so this much silence is the link's fault.
SILENCE_S = 15.0
_CONNECTING_S = 40.0
_MOST_QUEUED_BYTES = 2**23
_CHUNK_BYTES = 2**16  # also the most that one frame holds, and that may come before the greeting
_KEPT_ERROR_BYTES = 4096
_MOST_PRINTED_BYTES = 2**20
_MARK = b"mali-gemm-lab "

_Value = TypeVar("_Value")


class BadReply(ValueError):
    """Raised by whatever reads a reply that cannot be true."""


@dataclass
class Reply(Generic[_Value]):
    """Call it to wait for its value."""

    link: "Link"
    most_bytes: int
    read: Callable[[int, bytes], _Value]  # takes the status too
    value: _Value | None = None
    arrived: bool = False

    def __call__(self) -> _Value:
        self.link.wait(lambda: self.arrived)
        return self.value  # type: ignore[return-value]


def _end(process: "subprocess.Popen[bytes]", owner: int) -> None:
    """The agent ends when its input closes, and adb or ssh ends with it."""
    if os.getpid() == owner:  # and not a forked child
        process.kill()
        process.wait()
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        pipe.close()


def _descriptor(pipe: IO[bytes] | None) -> int:
    assert pipe is not None
    os.set_blocking(pipe.fileno(), False)
    return pipe.fileno()


class Link:
    """A wait raises Crashed or TimedOut for the agent's faults, and Unreachable for the link's.

    Each of those closes the link.
    """

    def __init__(self, command: Sequence[str], failure: Callable[[bytes], Unreachable]) -> None:
        pipe = subprocess.PIPE
        # In a session of its own, Ctrl-C does not reach it, and it cannot prompt.
        self._process = process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
        self._finish, self._failure = weakref.finalize(self, _end, process, os.getpid()), failure
        self._input, self._output, self._errors = map(
            _descriptor, (process.stdin, process.stdout, process.stderr)
        )
        self._outgoing, self._frames, self._replies = bytearray(), bytearray(), bytearray()
        self._awaited: deque[Reply] = deque()
        self._error: Exception | None = None
        self._said, self._printed_bytes = b"", 0
        self.lock = threading.RLock()
        self.limit_work(math.inf)

    def limit_work(self, limit_s: float) -> None:
        """How long the device may work from now on. Requests of under a tick or two are free."""
        self._limit_s, self._worked_ms, self._request_ms = limit_s, 0, 0

    @property
    def is_open(self) -> bool:
        return self._finish.alive and self._process.poll() is None

    def close(self) -> bytes:
        """Returns the last that was printed as an error, on either machine."""
        if self._finish.alive and self._errors >= 0:
            with suppress(BlockingIOError):
                self._said += os.read(self._errors, _KEPT_ERROR_BYTES)
        self._finish()
        return self._said

    def greeting(self) -> tuple[dict[str, str], bool]:
        """The facts that the start-up script gave, and whether an agent has started after them."""
        said: dict[str, str] = {}
        skipped = 0
        with suppress(EOFError):
            while skipped + len(self._frames) <= 2 * _CHUNK_BYTES:
                line, whole, rest = self._frames.partition(b"\n")
                if not whole:
                    self._exchange(_CONNECTING_S)
                    continue
                self._frames, skipped = rest, skipped + len(line) + 1
                if line.startswith(_MARK):  # a login script may print anything else
                    name, _, value = plain_line(bytes(line[len(_MARK) :])).partition(" ")
                    if name == "agent":
                        return said, value == wire.VERSION
                    said[name] = value
        return said, False

    def post(self, opcode: wire.Opcode, payload: bytes) -> None:
        """For a request with no answer. If it fails, the next wait raises that."""
        self.ask(opcode, payload, 0, bytes)

    def ask(
        self, opcode: wire.Opcode, payload: bytes, most_bytes: int, read: Callable[[bytes], _Value]
    ) -> Reply[_Value]:
        def checked(status: int, data: bytes) -> _Value | None:
            if status:
                self._error = self._error or wire.error_of(opcode, status)
            return None if status else read(data)

        return self.attempt(opcode, payload, most_bytes, checked)  # type: ignore[arg-type]

    def attempt(
        self,
        opcode: wire.Opcode,
        payload: bytes,
        most_bytes: int,
        read: Callable[[int, bytes], _Value],
    ) -> Reply[_Value]:
        """For a request that may well fail. `read` gets its status."""
        with self.lock:
            self._outgoing += wire.HEADER.pack(opcode, len(payload))
            self._outgoing += payload
            self._awaited.append(reply := Reply(self, most_bytes, read))
            if len(self._outgoing) > _MOST_QUEUED_BYTES:
                self.wait(lambda: not self._outgoing)
            return reply

    def send_soon(self) -> None:
        """Send what the pipe takes now, and wait for nothing."""
        with self.lock, suppress(OSError):
            if self.is_open:
                del self._outgoing[: os.write(self._input, self._outgoing)]

    def wait(self, is_done: Callable[[], bool]) -> None:
        with self.lock:
            try:
                while not is_done():
                    if not self._finish.alive:
                        raise EOFError
                    self._exchange(SILENCE_S)
                    self._take_frames()
            except EOFError:
                raise self._failure(self.close()) from None
            except BadReply as error:
                self.close()
                raise NoDevice(f"the device's agent sent {error}, so it is not used") from None
            except BaseException:
                self.close()
                raise
            failure, self._error = self._error, None
            if failure:
                raise failure

    def _exchange(self, silence_s: float) -> None:
        """Move some bytes either way. Raises EOFError if the link has closed or fallen silent."""
        deadline = time.monotonic() + silence_s
        while True:
            watched = select.poll()
            for source in filter((0).__le__, (self._output, self._errors)):
                watched.register(source, select.POLLIN)
            if self._outgoing:
                watched.register(self._input, select.POLLOUT)
            ready = dict(watched.poll(max(deadline - time.monotonic(), 0) * 1000))
            if self._errors in ready:
                said = os.read(self._errors, _CHUNK_BYTES)
                self._said = (self._said + said)[-_KEPT_ERROR_BYTES:]
                self._errors = self._errors if said else -1
            if self._output in ready:
                if not (data := os.read(self._output, 4 * _CHUNK_BYTES)):
                    with suppress(subprocess.TimeoutExpired):
                        self._process.wait(1)  # for its last words
                    raise EOFError
                self._frames += data
            if self._input in ready:
                try:
                    del self._outgoing[: os.write(self._input, self._outgoing)]
                except BrokenPipeError:  # the output may yet say why
                    self._outgoing.clear()
            if self._output in ready or self._input in ready:
                return
            if time.monotonic() >= deadline:
                self._said += f" no answer in {silence_s:g} s".encode()
                raise EOFError

    def _take_frames(self) -> None:
        while message := _next_message(self._frames, _CHUNK_BYTES):
            kind, data = message
            number = int.from_bytes(data, "little", signed=True) if len(data) == 4 else None
            if kind == wire.Frame.REPLIES:
                self._replies += data
                self._take_replies()
            elif kind == wire.Frame.PRINTED:
                self._printed_bytes += len(data)
                if self._printed_bytes <= _MOST_PRINTED_BYTES:
                    print(plain_text(data, _CHUNK_BYTES), end="", file=sys.stdout, flush=True)
            elif kind == wire.Frame.BUSY and number is not None:
                # Each request counts from zero.
                self._worked_ms += max(number - self._request_ms, 0)
                self._request_ms = number
                if self._worked_ms / 1000 > self._limit_s:
                    raise TimedOut(self._limit_s)
            elif kind == wire.Frame.ENDED and number is not None and -64 <= number < 256:
                raise Crashed(number) if number else EOFError  # an idle agent ends by itself
            else:
                raise BadReply("a frame of an unknown kind")

    def _take_replies(self) -> None:
        while self._replies:
            if not self._awaited:
                raise BadReply("a reply to no request")
            if not (message := _next_message(self._replies, self._awaited[0].most_bytes)):
                return
            reply = self._awaited.popleft()
            reply.value, reply.arrived = reply.read(*message), True


def _next_message(arrived: bytearray, most_bytes: int) -> tuple[int, bytes] | None:
    """Take a whole frame or reply off the front, if there is one."""
    if len(arrived) < wire.HEADER.size:
        return None
    kind, size = wire.HEADER.unpack_from(arrived)
    if size > most_bytes:
        raise BadReply(f"{size:,} bytes where {most_bytes:,} were the most")
    if len(arrived) < (end := wire.HEADER.size + size):
        return None
    data = bytes(arrived[wire.HEADER.size : end])
    del arrived[:end]
    return kind, data
