"""The workers of a Dask cluster and the device of each, as they come and go."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

import distributed

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.processes.child import POLL_S
from mali_gemm_lab.sweeps.cluster import board
from mali_gemm_lab.sweeps.local.worker import START_LIMIT_S

CONNECT_LIMIT_S = 10.0
ANSWER_LIMIT_S = 60.0
# Long enough for a nanny to restart its worker.
WAIT_FOR_WORKER_S = 10.0
ROLL_CALL_EVERY_S = 0.5
_FETCH_LIMIT_S = 2.0


class Pending(Exception):
    """A call has no answer yet."""


def answer(call: distributed.Future) -> Any:
    """Never waits for long: an answer can be lost with its worker even after the call is done."""
    if not call.done() or call.cancelled() or call.status == "lost":
        raise Pending
    try:
        return call.result(_FETCH_LIMIT_S)
    except distributed.TimeoutError:
        raise Pending from None


def kind_of(info: DeviceInfo) -> tuple[str, str]:
    return info.name, info.driver


class Fleet:
    """Threads may share it."""

    def __init__(self, address: str, device: str | None) -> None:
        self.address, self.device = address, device
        self._lock = threading.RLock()
        self._boards: dict[str, DeviceInfo] = {}
        self._asked: dict[str, distributed.Future] = {}
        self._faults: dict[str, str] = {}
        self._next_roll_call = 0.0
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_LIMIT_S, set_as_default=False
            )
        except Exception as error:  # its type depends on the transport
            raise ValueError(
                f"no Dask scheduler answers at {address!r} ({error}): start one with "
                "`dask scheduler` and give the address that it prints, such as tcp://host:8786"
            ) from None

    def close(self) -> None:
        with suppress(OSError, distributed.TimeoutError):
            self._client.close(timeout=CONNECT_LIMIT_S)

    def kinds(self, stop: Stop) -> list[DeviceInfo]:
        """One device of each kind, once every worker present has answered."""
        start = time.monotonic()
        while True:
            self._update()
            waited = time.monotonic() - start
            if waited > 2 * START_LIMIT_S:
                for worker in list(self._asked):
                    self.dismiss(worker, "it does not answer; is it busy with other work?")
            if not self._asked and (self._boards or self._faults or waited > WAIT_FOR_WORKER_S):
                break
            stop.check()
            time.sleep(POLL_S)
        if not self._boards:
            raise NoDevice(
                f"the scheduler at {self.address} has no worker with a device: start "
                f"`dask worker {self.address} --nthreads 1` on each board{self.faults()}"
            )
        kinds = {kind_of(info): info for info in self._boards.values()}
        return [kinds[kind] for kind in sorted(kinds)]

    def like(self, info: DeviceInfo) -> list[str]:
        """The workers that have this kind of device now."""
        with self._lock:
            self._update()
            return [name for name, own in self._boards.items() if kind_of(own) == kind_of(info)]

    def submit(self, worker: str, function: Callable[..., Any], *args: Any) -> distributed.Future:
        with self._reaching():
            return self._client.submit(function, self.device, *args, workers=[worker], pure=False)

    def dismiss(self, worker: str, cause: object) -> None:
        with self._lock:
            self._boards.pop(worker, None)
            self._asked.pop(worker, None)
            self._faults[worker] = str(cause) or repr(cause)
        warnings.warn(f"the Dask worker {worker} is left out: {cause}", stacklevel=1)

    def faults(self) -> str:
        with self._lock:
            return "".join(f"\n  {worker}: {cause}" for worker, cause in self._faults.items())

    def _update(self) -> None:
        if time.monotonic() >= self._next_roll_call:
            self._roll_call()
            self._next_roll_call = time.monotonic() + ROLL_CALL_EVERY_S
        for worker, call in list(self._asked.items()):
            try:
                self._boards[worker] = answer(call)
                del self._asked[worker]
            except Pending:
                pass
            except Exception as error:
                self.dismiss(worker, error)

    def _roll_call(self) -> None:
        with self._reaching():
            present = set(self._client.nthreads(callback_timeout=ANSWER_LIMIT_S))
        known = {*self._boards, *self._asked, *self._faults}
        for worker in known - present:
            for table in (self._boards, self._asked, self._faults):
                table.pop(worker, None)
        for worker in present - known:
            release = version("mali_gemm_lab")
            self._asked[worker] = self.submit(worker, board.describe, release)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            # While it reconnects, a client has forgotten its calls.
            if self._client.status != "running":
                raise OSError("the connection closed")
            yield
        except Exception as error:
            raise NoDevice(
                f"lost the Dask scheduler at {self.address} ({error}). The results so far are in "
                "the store: restart it and its workers, and run the same command again"
            ) from None
