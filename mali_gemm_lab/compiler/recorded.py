"""The builds that ship with the lab, for machines with no compiler.

A recording has `builds`, by the key of each request, and `sources`: the hash that each file of
kernels/ had, with its headers, when they were built.
"""

import json
import lzma
from collections.abc import Mapping
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from mali_gemm_lab import families
from mali_gemm_lab.compiler.builds import Build, Request
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.families.support.hashes import source_hash
from mali_gemm_lab.families.support.source import kernel_source

RECORDED_TARGETS = ("g52", "g610")
RECORD_COMMAND = "make record-stats"


def recording_file(target: str) -> Path:
    return resource("data", "compiler", f"{target}.json.xz")


@cache
def _recording(target: str) -> dict[str, Any]:
    if target not in RECORDED_TARGETS:
        return {"sources": {}, "builds": {}}
    return json.loads(lzma.decompress(recording_file(target).read_bytes()))


def recorded_build(request: Request, target: str) -> Build | None:
    """Found by source and options, so a kernel that has changed since has none."""
    fields = _recording(target)["builds"].get(request.key)
    return Build.from_json(fields) if fields else None


def stale_kernels(target: str) -> list[str]:
    """The kernel files whose code, or that of a header, has changed since it was recorded."""
    recorded = _recording(target)["sources"]
    return [
        file for file, digest in _todays_sources().items() if recorded.get(file, digest) != digest
    ]


def _todays_sources() -> dict[str, str]:
    files = {file for family in families.all_families().values() for file in family.kernel_files}
    return {file: source_hash(kernel_source(file)) for file in sorted(files)}


def write_recording(builds: Mapping[Request, Build], target: str) -> None:
    """Of the disassembly, only the inner loop is kept."""
    kept = {
        request.key: asdict(
            replace(build, figures=build.figures and replace(build.figures, disassembly=""))
        )
        for request, build in builds.items()
    }
    built = {source_hash(request.program.source) for request in builds}
    sources = {file: digest for file, digest in _todays_sources().items() if digest in built}
    recording = json.dumps({"sources": sources, "builds": kept})
    recording_file(target).write_bytes(lzma.compress(recording.encode()))
