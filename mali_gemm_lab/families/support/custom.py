"""A user's own kernel as a family."""

import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from mali_gemm_lab.core.config import Config, Value, as_local_size, format_value
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Buffer, Launch, Plan, Program, Sizes
from mali_gemm_lab.core.problem import (
    FLOAT_TYPES,
    MAX_DIMENSION,
    PROBLEM_FIELDS,
    QUANTIZED_TYPES,
    Problem,
)
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.values import as_int_between, ceil_div
from mali_gemm_lab.families.launches.grid import exact_grid
from mali_gemm_lab.families.launches.own_layer import (
    HEADER,
    LayerPart,
    layer_part,
    leaves_to_the_lab,
)
from mali_gemm_lab.families.launches.packing import rhs_phase
from mali_gemm_lab.families.support.hashes import code_hash
from mali_gemm_lab.families.support.pinned_function import pinned
from mali_gemm_lab.families.support.registry import all_families, register
from mali_gemm_lab.families.support.source import Macros, build_options, kernel_source

GlobalSize = Callable[[Problem, Any], Sequence[int]]

_IDENTIFIER = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_BLOCKS = ("m0", "n0", "k0")
_SIGNATURE_NAMES = ("m", "n", "k", "t")
_COLUMNS = {
    *PROBLEM_FIELDS, *(field.name for field in fields(Result)), "device", "driver", "protocol",
    "mac_share", "mac_share_of", "model_layers",
    "kernel_hash", "name", "count", "family", "config", "kernel", "target", "release",
    "acl_choice", "gflops",
}  # fmt: skip
_ENABLE_HALF = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
_ELEMENTS = {"f32": "float", "f16": "half", "qasymm8": "uchar", "qasymm8_signed": "char"}


def _identifier(what: str, name: object) -> str:
    if not isinstance(name, str) or not _IDENTIFIER.fullmatch(name):
        shown = repr(name)[:60]
        raise ValueError(
            f"{what} {shown} is not an identifier: use letters, digits and _, a letter first"
        )
    return name


def _parameter_name(given: str) -> str:
    name = _identifier("the parameter", given).lower()
    if name in _SIGNATURE_NAMES:
        clash = f"{name.upper()} in the kernel's signature"
    elif name in _COLUMNS:
        clash = "a column of the results frame"
    elif name.startswith("_") or name in dir(CustomConfig) or name in CustomConfig.__annotations__:
        clash = "a config's own attributes"
    else:
        return name
    raise ValueError(f"the parameter {given} clashes with {clash}: rename it, say to my_{name}")


def _parameter_value(name: str, value: object) -> int:
    number = int(value) if isinstance(value, bool | np.bool_) else value
    return as_int_between(name, number, -(2**63) + 1, 2**63 - 1)


def _text_order(name: str) -> tuple[int, str]:
    return (_BLOCKS.index(name) if name in _BLOCKS else len(_BLOCKS), name)


class CustomConfig(Config):
    """Takes any integer parameters. `custom_family` makes a subclass for each kernel."""

    takes_any_parameter = True
    source: ClassVar[str]
    kernel_name: ClassVar[str]
    global_size: ClassVar[GlobalSize | None]
    global_size_id: ClassVar[str]  # stands for that function, also in another process
    runs_layers: ClassVar[bool]  # its kernel takes LAYER_PARAMS
    _values: dict[str, int]

    def __init__(self, /, **given: Any) -> None:
        named = {
            key.lower() if key.lower() == "lws" else _parameter_name(key): key for key in given
        }
        if len(named) < len(given):
            raise ValueError(f"{', '.join(given)} name one parameter twice: give each once")
        values = {name: given[named[name]] for name in sorted(named, key=_text_order)}
        vars(self)["lws"] = as_local_size(values.pop("lws", None))
        vars(self)["_values"] = {
            name: _parameter_value(name, value)
            for name, value in values.items()
            if value is not None
        }

    def __getattr__(self, name: str) -> int:
        try:
            return vars(self)["_values"][name.lower()]
        except KeyError:
            raise AttributeError(f"this {self.family} config has no parameter {name}") from None

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a config cannot be changed: make another with lab.config")

    def _key(self) -> tuple[str, str, str]:
        return repr(self), code_hash(type(self)), self.global_size_id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, CustomConfig) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        # The class has no importable name, so its definition travels with the config.
        family = type(self)
        definition = (self.family, self.source, self.kernel_name, family.global_size)
        return _restored, (*definition, self.global_size_id, self.parameters())

    @classmethod
    def search_space(cls) -> Iterator[Config]:
        yield cls()

    def parameters(self) -> dict[str, Value]:
        return {**self._values, "lws": self.lws}

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        yield from super().refusals(job, device)
        problem = job.problem
        computes = "a layer" if self.runs_layers else "a plain a @ b"
        extras = {
            "alpha": job.alpha != 1,
            "in3d": job.in3d is not None,
            "out3d": job.out3d is not None,
            "beta": self.runs_layers and problem.bias and job.beta != 1,
            "bias for every row": self.runs_layers and job.full_bias,
            "int32 result": self.runs_layers and problem.quantized and job.requant is None,
        }
        for extra in (name for name, wanted in extras.items() if wanted):
            yield f"{self.family} computes {computes}, with no {extra}: use a built-in family"
        of_a_layer = {
            "bias": problem.bias,
            "activation": problem.activation is not None,
            "b shared between batches": job.rhs_batch != problem.batch,
        }
        for extra in (name for name, wanted in of_a_layer.items() if wanted > self.runs_layers):
            yield (
                f"{self.family} computes {computes}, with no {extra}: use a built-in family, or "
                "add LAYER_PARAMS to your kernel"
            )
        if problem.dtype == "f16" and not device.has_f16:
            yield (
                f"{device.name} lacks half arithmetic (cl_khr_fp16), and the lab cannot stand in "
                "for it in your own kernel: use f32"
            )
        try:
            depth = self._grid(problem)[2]
            if self.packed_operands:
                self._blocks("n0", "k0")
        except ValueError as error:
            yield str(error)
            return
        if self.lws and self.lws[2] > 0 and depth == problem.batch and depth % self.lws[2]:
            yield (
                f"lws={format_value(self.lws)} would run past the last of {depth} batches, which "
                "the kernel cannot guard: use a third size that divides the batch"
            )

    def _blocks(self, *names: str) -> list[int]:
        return [as_int_between(name, self._values.get(name, 1), 1, MAX_DIMENSION) for name in names]

    def _grid(self, problem: Problem) -> Sizes:
        function = type(self).global_size
        if function is None:
            return exact_grid(problem, *self._blocks("m0", "n0"))
        try:
            answer = function(problem, self)
        except Exception as error:
            raise ValueError(f"global_size raised {type(error).__name__}: {error}") from error
        try:
            listed = answer if isinstance(answer, tuple | list) else np.atleast_1d(answer)
            sizes = [as_int_between("size", size, 1, MAX_DIMENSION) for size in listed]
            x, y, z = sizes + [1, problem.batch][len(sizes) - 1 :]
        except ValueError:
            raise ValueError(
                f"global_size returned {repr(answer)[:80]}: return one to three whole numbers "
                f"from 1 to {MAX_DIMENSION}"
            ) from None
        return (x, y, z)

    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        problem = job.problem
        layer = layer_part(job) if self.runs_layers else LayerPart({}, (), ())
        macros: Macros = {"T": _ELEMENTS[problem.dtype]}
        macros |= {name.upper(): value for name, value in self._values.items()} | layer.macros
        start = _ENABLE_HALF * (problem.dtype == "f16") + "".join(
            map(kernel_source, self.kernel_files)
        )
        # The #line keeps the compiler's line numbers those of the user's text.
        source = f"{start}#line 1\n{self.source}" if start else self.source
        program = Program(source, build_options(device, macros))
        shapes = {"a": job.lhs_shape, "b": job.rhs_shape, "dst": job.dst_shape}
        buffers, launches = [Buffer(*item, job.element) for item in shapes.items()], []
        if self.packed_operands:
            n0, k0 = self._blocks("n0", "k0")
            grid = ceil_div(problem.n, n0), ceil_div(problem.k, k0), job.rhs_batch
            buffers.append(Buffer("packed", (grid[2], grid[0] * n0, grid[1] * k0), job.element))
            arguments = ("b", "packed", problem.n, problem.k)
            launches.append(Launch("pack", program, "pack", arguments, grid, phase=rhs_phase(job)))
        rhs = "packed" if self.packed_operands else "b"
        multiply = Launch(
            self.kernel_name,
            program,
            self.kernel_name,
            ("a", rhs, "dst", problem.m, problem.n, problem.k, *layer.arguments),
            self._grid(problem),
            self.lws or DRIVERS_CHOICE,
            needs_local_size=self.lws not in (None, DRIVERS_CHOICE),
            k_step=max(self._values.get("k0", 1), 1),
        )
        return Plan((*buffers, *layer.buffers), (*launches, multiply), result_name="c")


def _subclass(
    name: str, source: str, kernel: str, global_size: GlobalSize | None, function_id: str
) -> type[CustomConfig]:
    facts = {"family": name, "source": source, "kernel_name": kernel, "global_size_id": function_id}
    runs_layers, packs = (leaves_to_the_lab(source, f"{x}_PARAMS") for x in ("LAYER", "PACK"))
    traits = {
        "runs_layers": runs_layers,
        "dtypes": FLOAT_TYPES + QUANTIZED_TYPES * runs_layers,
        "packed_operands": ("rhs",) * packs,
        "kernel_files": (HEADER,) * (runs_layers or packs),
    }
    return type(name, (CustomConfig,), {**facts, **traits, "global_size": global_size})


def _restored(*definition: Any) -> CustomConfig:
    return _subclass(*definition[:-1])(**definition[-1])


def custom_family(
    name: str, source: str, kernel: str = "gemm", global_size: GlobalSize | None = None
) -> type[CustomConfig]:
    """Register your own OpenCL kernel as a family, which works wherever a family's name does.

    The kernel is `gemm(global const T *a, global const T *b, global T *c, int M, int N, int K)` on
    dense row-major arrays, and its batch is `get_global_id(2)`. The global size may be rounded up,
    so the kernel must guard its edges.

    With `LAYER_PARAMS` after those arguments, it also runs biases, activations and 8-bit types. If
    the source has a kernel `pack(PACK_PARAMS)`, `b` is what that has made of the right operand.

    Args:
        name: The family's name. It replaces an earlier custom family of that name.
        source: OpenCL C text. `T` is a macro, and so is each parameter of a config, in capitals.
        kernel: The function to run.
        global_size: A function of `(problem, config)` that returns one to three sizes. The default
            is `(ceil(N / N0), ceil(M / M0), batch)`.

    Returns:
        The family. It takes any integer parameters, as in `family(m0=4, unroll=2)`.
    """
    taken = all_families().get(_identifier("the family's name", name).lower())
    if taken is not None and not issubclass(taken, CustomConfig):
        raise ValueError(f"{name} is a built-in family: choose another name, such as my_{name}")
    _identifier("the kernel's name", kernel)
    if not isinstance(source, str) or re.fullmatch(r"\s*|[^{}\n]*\.cl", source):
        raise ValueError(
            f"source={repr(source)[:60]} is not OpenCL C: give the kernel's text, "
            "such as Path('mine.cl').read_text()"
        )
    if global_size is not None and not callable(global_size):
        raise ValueError(
            f"global_size={global_size!r} is not a function: "
            "give one such as lambda problem, config: (problem.n, problem.m, problem.batch)"
        )
    function_id = "" if global_size is None else uuid.uuid4().hex
    return register(_subclass(name, source, kernel, pinned(global_size), function_id))
