"""The builds that ship with the lab, for machines with no compiler."""

import json
import lzma
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from mali_gemm_lab.compiler.builds import Build, Request
from mali_gemm_lab.core.resources import resource

RECORDED_TARGETS = ("g52", "g610")


def recording_file(target: str) -> Path:
    return resource("data", "compiler", f"{target}.json.xz")


@cache
def _recording(target: str) -> dict[str, Any]:
    if target not in RECORDED_TARGETS:
        return {}
    return json.loads(lzma.decompress(recording_file(target).read_bytes()))


def recorded_build(request: Request, target: str) -> Build | None:
    """Found by source and options, so a kernel that has changed since has none."""
    fields = _recording(target).get(request.key)
    return Build.from_json(fields) if fields else None


def write_recording(builds: Mapping[Request, Build], target: str) -> None:
    """Of the disassembly, only the inner loop is kept."""
    kept = {
        request.key: asdict(
            replace(build, figures=build.figures and replace(build.figures, disassembly=""))
        )
        for request, build in builds.items()
    }
    recording_file(target).write_bytes(lzma.compress(json.dumps(kept).encode()))
