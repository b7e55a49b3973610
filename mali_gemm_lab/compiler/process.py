"""One compiler process, which serves builds until it crashes or is closed."""

import json
import re
import resource
import select
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mali_gemm_lab.compiler.installation import INSTALL_COMMAND, Installation
from mali_gemm_lab.core.plan import Program

_START_LIMIT_S = 300
_CACHE_WRITE_LIMIT_S = 20
_POLL_S = 0.1
_LAST_WORDS = 200
# The emulator's note of a signal, and Mesa's of the cache that it is denied.
_NO_NEWS = ("qemu: uncaught", "Failed to create cache for shader cache")
# After either come a backtrace and further panics, which say no more.
_FIRST_FAULT = re.compile(r"^(?:MESA: error: |thread .* panicked at .*\n)(.+)", re.MULTILINE)
_OWN_FAULTS = {
    signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV, signal.SIGTRAP,
}  # fmt: skip


class Reply(NamedTuple):
    error: int  # OpenCL's code
    log: str
    kernels: list[str]  # in the order of the report
    report: str


class Ended(Exception):
    """The process gave no reply, and is gone."""


class Crashed(Ended):
    def __init__(self, code: int, output: str) -> None:
        cause = signal.strsignal(-code) if code < 0 else f"exit status {code}"
        lines = [line for line in output.splitlines() if line and not line.startswith(_NO_NEWS)]
        words = _FIRST_FAULT.findall(output)[:1] or lines[-1:]
        super().__init__(": ".join([str(cause), *words])[:_LAST_WORDS])
        # Another signal came from outside, and says nothing about the kernel.
        self.own_fault = -code in _OWN_FAULTS


class TimedOut(Ended):
    pass


class Abandoned(Ended):
    pass


class NotStarted(ValueError):
    def __init__(self, target: str, cause: Exception) -> None:
        self.fault = f"Mesa's compiler did not start for {target} ({cause})"
        super().__init__(f"{self.fault}: run `{INSTALL_COMMAND}` to mend it")


class CompilerProcess:
    def __init__(
        self, installation: Installation, target: str, give_up: Callable[[], bool] = bool
    ) -> None:
        """Starts it and waits until it is ready."""
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed in `close`)
        library = installation.library_cache(target)
        # Mesa reports nothing on a kernel that it finds in its cache. So the cache is a copy with
        # the builtins alone, in a working folder that is gone before the first build.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            cache = Path(scratch) / "cache"
            with suppress(OSError):  # absent or another user's: the start is only slower
                shutil.copytree(library, cache)
            try:
                self._start(installation, target, cache)
                self.version: str = self._reply(_START_LIMIT_S, give_up)["version"]
            except (OSError, Crashed, TimedOut) as error:
                self._output.close()
                raise NotStarted(target, error) from None
            if cache.is_dir() and not library.is_dir():
                _keep(cache, library, give_up)

    def _start(self, installation: Installation, target: str, cache: Path) -> None:
        self._process = subprocess.Popen(
            installation.command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=self._output, env=installation.environment(target, cache.name),
            cwd=cache.parent, start_new_session=True,
        )  # fmt: skip
        # The emulator would write a core file of some hundred MB at every crash.
        resource.prlimit(self._process.pid, resource.RLIMIT_CORE, (0, 0))

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def build(self, program: Program, limit_s: float, give_up: Callable[[], bool] = bool) -> Reply:
        """Raises Ended."""
        assert self._process.stdin is not None
        self._output.seek(0)  # the process shares this position
        self._output.truncate()
        request = {"source": program.source, "options": " ".join(program.options)}
        with suppress(BrokenPipeError):  # the missing reply tells of a crash
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        return Reply(**self._reply(limit_s, give_up), report=self._printed())

    def _reply(self, limit_s: float, give_up: Callable[[], bool]) -> dict[str, Any]:
        replies, deadline = self._process.stdout, time.monotonic() + limit_s
        assert replies is not None
        try:
            while not select.select([replies], [], [], min(_POLL_S, limit_s))[0]:
                if give_up():
                    raise Abandoned
                if time.monotonic() > deadline:
                    raise TimedOut(f"no answer within {limit_s:g} s")
            line = replies.readline()
            if not line.endswith(b"\n"):
                raise Crashed(self._process.wait(), self._printed())
        except BaseException:
            self.close()
            raise
        return json.loads(line)

    def _printed(self) -> str:
        self._output.seek(0)
        return self._output.read().decode(errors="replace")

    def close(self) -> None:
        self._process.kill()
        with suppress(BrokenPipeError), self._output, self._process:
            pass


def _keep(cache: Path, library: Path, give_up: Callable[[], bool]) -> None:
    """Mesa writes its cache in the background, under another name until the file is whole."""
    deadline = time.monotonic() + _CACHE_WRITE_LIMIT_S
    while all(entry.suffix for entry in cache.glob("*/*/*")):
        if give_up() or time.monotonic() > deadline:
            return
        time.sleep(_POLL_S)
    # Without it a start is only slower, and another process may have been first.
    with suppress(OSError), tempfile.TemporaryDirectory(dir=library.parent) as draft:
        Path(shutil.copytree(cache, Path(draft) / "cache")).rename(library)
