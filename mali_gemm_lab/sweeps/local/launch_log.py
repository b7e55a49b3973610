"""A note on disk of the kernel that is running, so that a resumed sweep can get past one that
took the whole machine down."""

import hashlib
import os
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.file_locks import try_lock
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.core.task import Task

_DIGITS = 32
_KILLED = "killed"
# It outlives a sweep that is killed, but not the machine, and so tells the two apart.
_WITNESS = ("/bin/sh", "-c", f'trap "" HUP INT TERM; read line; echo {_KILLED}')
_REMEDY = "measure it again with remeasure if something else was the cause"


class LaunchLog:
    """Make one for a sweep, and close it after. Where it cannot be written, it does nothing."""

    def __init__(self, device: DeviceInfo) -> None:
        self._device, self._folder = device, home() / "launching"
        self._held = ExitStack()
        self._descriptor: int | None = None
        self._left: dict[str, dict[Path, bool]] = {}  # by task: each note, and if it was witnessed
        if device.remote:  # its kernels cannot take this machine down
            return
        with suppress(OSError):
            self._read_left_notes()
            self._start_note()

    def close(self) -> None:
        with suppress(OSError):
            self._held.close()

    def verdict(self, task: Task) -> str:
        """Why this task must not be launched again, or nothing."""
        witnessed = self._left.get(self._name(task), {}).values() if self._left else ()
        if not all(witnessed):
            return f"the machine went down while this kernel was running: {_REMEDY}"
        # One kill is usually the user's. A watchdog or a lack of memory kills every time.
        if len(witnessed) > 1:
            return f"two sweeps in turn were killed while this kernel was running: {_REMEDY}"
        return ""

    def forget(self, task: Task) -> None:
        """Call this once the task has an outcome."""
        for note in self._left.pop(self._name(task), ()) if self._left else ():
            with suppress(OSError):
                note.unlink()

    @contextmanager
    def running(self, task: Task) -> Iterator[None]:
        self._write(self._name(task), durable=True)
        try:
            yield
        finally:
            self._write(" " * _DIGITS, durable=False)

    def _name(self, task: Task) -> str:
        what_runs = repr((self._device.name, self._device.driver, task.plans))
        return hashlib.sha256(what_runs.encode()).hexdigest()[:_DIGITS]

    def _write(self, text: str, durable: bool) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.pwrite(self._descriptor, text.encode(), 0)
                if durable:
                    os.fsync(self._descriptor)

    def _read_left_notes(self) -> None:
        for note in self._folder.glob("*"):
            with suppress(FileNotFoundError), note.open(encoding="ascii", errors="ignore") as file:
                if not try_lock(file.fileno()):
                    continue  # its sweep is still going
                text = file.read()
                if name := text[:_DIGITS].strip():
                    self._left.setdefault(name, {})[note] = _KILLED in text
                elif text:
                    note.unlink()

    def _start_note(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        note = self._folder / uuid.uuid4().hex
        file = self._held.enter_context(note.open("xb", buffering=0))
        self._held.callback(note.unlink)
        try_lock(file.fileno())
        file.write(b" " * _DIGITS)
        witness = subprocess.Popen(
            _WITNESS, stdin=subprocess.PIPE, stdout=file, stderr=file, start_new_session=True
        )
        self._held.enter_context(witness)
        self._held.callback(witness.kill)
        self._descriptor = file.fileno()
