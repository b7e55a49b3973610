"""One compiler process, which serves builds until it crashes or is closed."""

import json
import re
import resource
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from mali_gemm_lab.compiler.mesa.installation import INSTALL_COMMAND, Installation
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.processes.child import POLL_S, Child
from mali_gemm_lab.processes.failures import Crashed, TimedOut

_START_LIMIT_S = 300
_CACHE_WRITE_LIMIT_S = 20
_LAST_WORDS = 200
# The emulator's note of a signal, and Mesa's of the cache that it is denied.
_NO_NEWS = ("qemu: uncaught", "Failed to create cache for shader cache")
# After either come a backtrace and further panics, which say no more.
_FIRST_FAULT = re.compile(r"^(?:MESA: error: |thread .* panicked at .*\n)(.+)", re.MULTILINE)


class Reply(NamedTuple):
    error: int  # OpenCL's code
    log: str
    kernels: list[str]  # in the order of the report
    report: str


class NotStarted(ValueError):
    def __init__(self, target: str, cause: object) -> None:
        self.fault = f"Mesa's compiler did not start for {target} ({cause})"
        super().__init__(f"{self.fault}: run `{INSTALL_COMMAND}` to mend it")


class CompilerProcess:
    def __init__(self, installation: Installation, target: str, stop: Stop | None = None) -> None:
        """Starts it and waits until it is ready."""
        self._output = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed in `close`)
        library, stop = installation.library_cache(target), stop or Stop()
        # Mesa reports nothing on a kernel that it finds in its cache. So the cache is a copy with
        # the builtins alone, in a working folder that is gone before the first build.
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            cache = Path(scratch) / "cache"
            with suppress(OSError):  # absent or another user's: the start is only slower
                shutil.copytree(library, cache)
            try:
                self._start(installation, target, cache)
                self.version: str = self._ask({}, _START_LIMIT_S, stop)["version"]
            except (OSError, Crashed, TimedOut) as error:
                with self._output:
                    cause = self.last_words(error) if isinstance(error, Crashed) else error
                raise NotStarted(target, cause) from None
            if cache.is_dir() and not library.is_dir():
                _keep(cache, library, stop)

    def _start(self, installation: Installation, target: str, cache: Path) -> None:
        self._child = Child(
            installation.command(), stdout=self._output, stderr=self._output,
            env=installation.environment(target, cache.name), cwd=cache.parent,
            start_new_session=True,
        )  # fmt: skip
        # The emulator would write a core file of some hundred MB at every crash.
        resource.prlimit(self._child.pid, resource.RLIMIT_CORE, (0, 0))

    @property
    def alive(self) -> bool:
        return self._child.alive

    def build(self, program: Program, limit_s: float, stop: Stop | None = None) -> Reply:
        """Raises Crashed, TimedOut or Stopped, and then the process is gone."""
        self._output.seek(0)  # the process shares this position
        self._output.truncate()
        request = {"source": program.source, "options": " ".join(program.options)}
        return Reply(**self._ask(request, limit_s, stop), report=self._printed())

    def _ask(self, request: dict[str, str], limit_s: float, stop: Stop | None) -> dict[str, Any]:
        return json.loads(self._child.ask(json.dumps(request).encode(), limit_s, stop))

    def _printed(self) -> str:
        self._output.seek(0)
        return self._output.read().decode(errors="replace")

    def last_words(self, crash: Crashed) -> str:
        """The cause of a crash, with the line of the output that tells most about it."""
        output = self._printed()
        lines = [line for line in output.splitlines() if line and not line.startswith(_NO_NEWS)]
        words = _FIRST_FAULT.findall(output)[:1] or lines[-1:]
        return ": ".join([crash.cause, *words])[:_LAST_WORDS]

    def close(self) -> None:
        self._child.close()
        self._output.close()


def _keep(cache: Path, library: Path, stop: Stop) -> None:
    """Mesa writes its cache in the background, under another name until the file is whole."""
    deadline = time.monotonic() + _CACHE_WRITE_LIMIT_S
    while all(entry.suffix for entry in cache.glob("*/*/*")):
        if stop.due or time.monotonic() > deadline:
            return
        time.sleep(POLL_S)
    # Without it a start is only slower, and another process may have been first.
    with suppress(OSError), tempfile.TemporaryDirectory(dir=library.parent) as draft:
        Path(shutil.copytree(cache, Path(draft) / "cache")).rename(library)
