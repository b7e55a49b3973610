"""The lab's program at work in a supervised child, so that a crash in ACL costs one layer."""

import os
import re
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mali_gemm_lab.backends.acl.compiling import compiled_program
from mali_gemm_lab.backends.acl.installation import InstalledAcl
from mali_gemm_lab.backends.opencl import Device
from mali_gemm_lab.backends.opencl.platforms import EMBEDDED, loader_for
from mali_gemm_lab.processes.child import Child
from mali_gemm_lab.processes.failures import Failed

_OPEN_LIMIT_S = 120.0


class Refused(Failed):
    """ACL's own validation rejects the layer."""


class AclLaunch(NamedTuple):
    kernel: str
    global_size: str
    local_size: str
    untuned_local_size: str  # what it would be without the tuner file


class Side(NamedTuple):
    """A layer as ACL configured it."""

    launches: list[AclLaunch]
    ids: list[str]  # under which its tuner lists these kernels
    rows_used: int  # how many of those ids the tuner file has


class AclProcess:
    """It holds some sides, and times them against each other. Any call may raise `Failed`.

    After a crash or a hang, `clear` starts the program again.
    """

    def __init__(self, acl: InstalledAcl, device: Device, limit_s: float) -> None:
        self._program, self._device, self._limit_s = compiled_program(acl), device, limit_s
        self._scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self._scratch.name)  # for operands too
        loader, variables = loader_for(device.handle.platform)
        (self.folder / "libOpenCL.so").symlink_to(loader.absolute())  # the name that ACL looks for
        paths = filter(None, [str(self.folder), str(EMBEDDED), os.environ.get("LD_LIBRARY_PATH")])
        self._environment = {**os.environ, **variables, "LD_LIBRARY_PATH": ":".join(paths)}
        try:
            found = re.search(r"arm_compute_version=(\S+)", self._start())
        except Failed as failure:
            self.close()
            raise ValueError(f"the ACL in {acl.library.parent} does not start: {failure}") from None
        self.version = found[1] if found else ""

    def __enter__(self) -> "AclProcess":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._child.close()
        self._scratch.cleanup()

    def _start(self) -> str:
        handle = self._device.handle
        with (self.folder / "log").open("wb") as log:
            self._child = Child(
                [str(self._program)], env=self._environment, stdout=log, stderr=subprocess.STDOUT
            )
        request = {"platform": handle.platform.version, "device": handle.name}
        groups = self._device.info.non_uniform_groups
        return self._ask("open", request | {"non_uniform_groups": groups}, _OPEN_LIMIT_S)

    def clear(self, target: str) -> None:
        """Forget every side. `target` is as ACL spells it."""
        if not self._child.alive:
            self._start()
        self._ask("clear", {"target": target})

    def add(self, request: Mapping[str, Any]) -> Side:
        """Configure one more side and run it. Its result is then in the request's `dst_file`."""
        lines = [line.split("\t") for line in self._ask("add", request).splitlines()]
        ids = {name: int(used) for kind, name, used, *_ in lines if kind == "id"}
        launches = [AclLaunch(*cells) for kind, *cells in lines if kind == "launch"]
        return Side(launches, list(ids), sum(ids.values()))

    def time(self, rounds: int) -> list[np.ndarray]:
        """For each side, the microseconds of each of its launches in each round."""
        runs: dict[int, list[list[float]]] = {}
        for line in self._ask("time", {"rounds": rounds}).splitlines():
            side, *times = line.split("\t")
            runs.setdefault(int(side), []).append(list(map(float, times)))
        return [np.array(runs[side]) for side in sorted(runs)]

    def _ask(self, command: str, request: Mapping[str, Any], limit_s: float | None = None) -> str:
        lines = [
            f"{key} {_text(value)}\n" for key, value in {"command": command, **request}.items()
        ]
        try:
            reply = self._child.ask(os.fsencode("".join(lines)), limit_s or self._limit_s)
        except Failed as failure:
            last_words = (self.folder / "log").read_text(errors="replace").strip()[-300:]
            raise Failed(f"it {failure}" + f" ({last_words})" * bool(last_words)) from None
        status, _, text = reply.decode(errors="replace").partition("\n")
        if status != "ok":
            raise (Refused if status == "refused" else Failed)(" ".join(text.split())[:400])
        return text


def _text(value: Any) -> str:
    if isinstance(value, tuple):
        return " ".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)
