"""Build programs once: the recently used stay in memory, and the rest on disk."""

import re
import warnings
from collections import OrderedDict
from contextlib import suppress

import pyopencl as cl

from mali_gemm_lab.backends import binary_cache
from mali_gemm_lab.backends.build_log import tidy_log
from mali_gemm_lab.backends.opencl.build_folder import check_room_to_build
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program
from mali_gemm_lab.measuring.executor import BuildFailed

PROGRAMS_KEPT = 256
_COMPILERS_WORDS = re.compile(r"Build on <.*?>:\s*(.*?)\s*(?:\(options:|$)", re.DOTALL)


class BuiltProgram:
    def __init__(self, program: cl.Program) -> None:
        self._program = program
        self._kernels: dict[str, cl.Kernel] = {}

    def kernel(self, name: str) -> cl.Kernel:
        if name not in self._kernels:
            try:
                self._kernels[name] = cl.Kernel(self._program, name)
            except cl.Error as error:
                raise BuildFailed(f"the source has no kernel named {name}: {error}") from None
        return self._kernels[name]


def _compile(program: cl.Program, options: tuple[str, ...]) -> cl.Program:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cl.CompilerWarning)
        return program.build(list(options))


def _log(error: cl.Error) -> str:
    found = _COMPILERS_WORDS.search(str(error))
    return tidy_log(found[1] if found and found[1] else str(error))


class ProgramCache:
    def __init__(self, context: cl.Context, info: DeviceInfo) -> None:
        self._context, self._info = context, info
        self._built: OrderedDict[Program, BuiltProgram | str] = OrderedDict()

    def get(self, program: Program) -> BuiltProgram:
        """A bad program raises BuildFailed each time, but is compiled only once."""
        if program not in self._built:
            try:
                self._built[program] = BuiltProgram(self._load(program) or self.compile(program))
            except BuildFailed as error:
                self._built[program] = str(error)
            if len(self._built) > PROGRAMS_KEPT:
                self._built.popitem(last=False)
        self._built.move_to_end(program)
        built = self._built[program]
        if isinstance(built, str):
            raise BuildFailed(built)
        return built

    def _load(self, program: Program) -> cl.Program | None:
        if binary := binary_cache.load(self._info, program):
            check_room_to_build()  # PoCL unpacks it to disk, and aborts if it cannot
            with suppress(cl.Error):
                loaded = cl.Program(self._context, self._context.devices, [binary])
                return _compile(loaded, program.options)
        return None

    def renew(self, program: Program) -> None:
        """Build from source, so that `get` gives what the compiler makes now."""
        self._built[program] = BuiltProgram(self.compile(program))

    def compile(self, program: Program) -> cl.Program:
        """Build from source, and leave the binary on disk for any process."""
        check_room_to_build()  # a build that runs out of it may leave a binary that is cut short
        try:
            compiled = _compile(cl.Program(self._context, program.source), program.options)
        except cl.Error as error:
            check_room_to_build()
            raise BuildFailed(_log(error)) from None
        # Asking for the binary also makes PoCL finish compiling now, not at the first launch.
        with suppress(cl.Error):
            binary_cache.save(self._info, program, compiled.binaries[0])
        return compiled
