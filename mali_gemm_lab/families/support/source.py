"""Kernel source: a file of kernels/ with its headers inlined, and the options that build it."""

import re
from functools import cache, lru_cache

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.resources import resource

Macros = dict[str, int | bool | str]

_INCLUDE = re.compile(r'^#include "([\w.]+)"$', re.MULTILINE)
_CONTINUATION = re.compile(r"\\\r?\n")
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_GAP = r"(?:\s|/\*.*?\*/|//[^\n]*)+"
_LITERAL_OR_GAP = re.compile(f"({_LITERAL})|{_GAP}", re.DOTALL | re.ASCII)
_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)


@cache
def kernel_source(file: str) -> str:
    """The file with each header inlined once, so that a plan needs no files where it runs."""
    seen: set[str] = set()

    def inline(name: str) -> str:
        if name in seen:
            return ""
        seen.add(name)
        text = resource("kernels", name).read_text(encoding="utf-8")
        return _INCLUDE.sub(lambda match: inline(match[1]), text)

    return inline(file)


def build_options(device: DeviceInfo, macros: Macros) -> tuple[str, ...]:
    values = {name: int(v) if isinstance(v, bool) else v for name, v in macros.items()}
    defines = [f"-D{name}={value}" for name, value in values.items()]
    return (device.language_option, *defines) if device.language_option else tuple(defines)


def program(file: str, device: DeviceInfo, macros: Macros) -> Program:
    """List `file` in the family's `kernel_files` too, or its `code_hash` will not cover it."""
    # CPU compilers keep vloadn as a call or split it; they do well with a plain vector pointer.
    spelling: Macros = {"POINTER_LOADS": device.kind == "cpu", "MESA": device.is_panfrost}
    return Program(kernel_source(file), build_options(device, macros | spelling))


@lru_cache(maxsize=256)
def without_comments(source: str) -> str:
    """Shorten each run of comments and spaces to one space, or to a line break if it has one."""
    # As in a compiler, lines are joined first: a backslash carries a // comment on to the next.
    return _LITERAL_OR_GAP.sub(_shortened, _CONTINUATION.sub("", source)).strip()


def _shortened(match: re.Match[str]) -> str:
    # A line break ends a directive such as #define, unless it is inside a comment.
    return match[1] or ("\n" if "\n" in _COMMENT.sub("", match[0]) else " ")
