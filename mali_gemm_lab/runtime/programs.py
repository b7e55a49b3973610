"""Build programs once, and keep the recently used ones."""

import warnings
from collections import OrderedDict

import pyopencl as cl

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.plan import Program

PROGRAMS_KEPT = 256
_LOG_CHARACTERS = 2000


class BuildFailed(RuntimeError):
    """The compiler rejected a program; the message has its log."""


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
        try:
            return program.build(list(options))
        except cl.Error as error:
            raise BuildFailed(str(error).strip()[:_LOG_CHARACTERS]) from None


class ProgramCache:
    def __init__(self, context: cl.Context, info: DeviceInfo) -> None:
        self._context = context
        self._built: OrderedDict[Program, BuiltProgram | str] = OrderedDict()

    def __contains__(self, program: Program) -> bool:
        return program in self._built

    def get(self, program: Program) -> BuiltProgram:
        """A bad program raises BuildFailed each time, but is compiled only once."""
        if program not in self._built:
            self._built[program] = self._build(program)
            if len(self._built) > PROGRAMS_KEPT:
                self._built.popitem(last=False)
        self._built.move_to_end(program)
        built = self._built[program]
        if isinstance(built, str):
            raise BuildFailed(built)
        return built

    def _build(self, program: Program) -> BuiltProgram | str:
        try:
            compiled = _compile(cl.Program(self._context, program.source), program.options)
        except BuildFailed as error:
            return str(error)
        return BuiltProgram(compiled)
