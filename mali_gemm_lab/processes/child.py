"""The one supervised child process. It answers requests, each under a time limit."""

import os
import queue
import selectors
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from typing import Any

from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.processes.failures import Crashed, TimedOut
from mali_gemm_lab.processes.messages import framed, read_message

POLL_S = 0.05
# An answer that is nearly ready is worth this wait: ending the child also loses what it has built.
_STOP_GRACE_S = 0.25
# A longer gap between polls means that the child was suspended too, as by Ctrl-Z.
_LONGEST_POLL_S = 0.5
_EXIT_WAIT_S = 2


@cache
def _starter(pid: int) -> "queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]]":
    """Linux kills a child when the thread that started it ends, so this thread never does."""
    requests: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()

    def serve() -> None:
        while True:
            start, started = requests.get()
            try:
                started.set_result(start())
            except Exception as error:
                started.set_exception(error)

    threading.Thread(target=serve, name="mali-gemm-lab children", daemon=True).start()
    return requests


class Child:
    """A program that reads requests from its standard input, a socket, and replies on the same.

    Drivers print banners and logs, so its standard output is no part of the exchange. The program
    must ask the system to kill it when its parent ends. `options` are those of `subprocess.Popen`.
    """

    def __init__(self, command: Sequence[str], **options: Any) -> None:
        self._socket, far_end = socket.socketpair()
        self._socket.settimeout(None)  # the user's program may have set a default
        far_end.settimeout(None)
        self._replies = self._socket.makefile("rb")
        started: Future[subprocess.Popen[bytes]] = Future()
        with far_end:
            _starter(os.getpid()).put(
                (lambda: subprocess.Popen(command, stdin=far_end.fileno(), **options), started)
            )
            self._process = started.result()
        self.pid, self.closed = self._process.pid, False

    @property
    def alive(self) -> bool:
        return not self.closed and self._process.poll() is None

    def ask(self, request: bytes, limit_s: float, stop: Stop | None = None) -> bytes:
        """Return the reply. After Crashed, TimedOut, Stopped or Ctrl-C, no process is left."""
        try:
            self._socket.sendall(framed(request))
            self._wait(limit_s, stop or Stop())
            return read_message(self._replies)
        except (EOFError, ConnectionError):
            raise Crashed(self.close(grace_s=_EXIT_WAIT_S)) from None
        except BaseException:
            self.close()
            raise

    def _wait(self, limit_s: float, stop: Stop) -> None:
        left_s, last = limit_s, time.monotonic()
        with selectors.PollSelector() as reply:
            reply.register(self._socket, selectors.EVENT_READ)
            while not reply.select(min(POLL_S, left_s)):
                if stop.due and not reply.select(_STOP_GRACE_S):
                    stop.check()
                # A process that the child started may keep the socket open after a crash.
                if not self.alive and not reply.select(0):
                    raise EOFError
                now = time.monotonic()
                left_s, last = left_s - min(now - last, _LONGEST_POLL_S), now
                if left_s <= 0 and not reply.select(0):
                    raise TimedOut(limit_s)

    def close(self, grace_s: float = 0) -> int:
        """End the process, and return its exit status."""
        self.closed = True
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_s)
        self._process.kill()
        self._replies.close()
        self._socket.close()
        # A process that is stuck inside a kernel driver outlives even this signal.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WAIT_S)
        return self._process.returncode or 0
