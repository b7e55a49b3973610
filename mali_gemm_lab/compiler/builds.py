"""The outcome of building one kernel, and the cache that keeps it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

from mali_gemm_lab.compiler.figures import Figures
from mali_gemm_lab.compiler.mesa.installation import folder
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.families.support.source import without_comments
from mali_gemm_lab.formats.text_files import write_text

_FORMAT = 4  # raise it when the reader changes what it finds, or a request its key


class Request(NamedTuple):
    program: Program
    kernel: str

    @property
    def key(self) -> str:
        """Comments take no part, so that rewording one leaves the recorded figures valid."""
        parts = (without_comments(self.program.source), *self.program.options, self.kernel)
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Build:
    status: str  # ok, build_failed, crashed or timeout
    version: str
    reason: str = ""
    figures: Figures | None = None
    limit_s: float = 0  # the limit that a timeout ran into

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Build":
        figures: Any = fields["figures"] and Figures(**fields["figures"])
        return cls(**fields | {"figures": figures})


class BuildCache:
    """A file for each build, so that several programs can share the cache with no lock."""

    def __init__(self, version: str, target: str) -> None:
        self._folder = folder() / f"builds-{_FORMAT}" / version / target

    def get(self, request: Request) -> Build | None:
        try:
            return Build.from_json(json.loads(self._file(request).read_bytes()))
        except (OSError, ValueError, TypeError, KeyError):
            return None  # absent or damaged: building again mends both

    def put(self, request: Request, build: Build) -> None:
        """In a home that is full or read-only, the figures are still good, but not kept."""
        with suppress(OSError, ValueError):
            self._folder.mkdir(parents=True, exist_ok=True)
            write_text(self._file(request), json.dumps(asdict(build)))

    def _file(self, request: Request) -> Path:
        return self._folder / f"{request.key}.json"
