"""Turn a file of kernels/ and its headers into one source text with build options."""

import re
from functools import cache

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.core.resources import resource

Macros = dict[str, int | bool | str]

_INCLUDE = re.compile(r'^#include "([\w.]+)"$', re.MULTILINE)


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
