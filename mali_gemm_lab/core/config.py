"""How a problem is computed: the base class of every kernel family's config."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from typing import Any, ClassVar

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Plan, Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.tuner_forms import GemmTunerStrategy, TunerIdForm
from mali_gemm_lab.core.values import as_flag, as_int

Value = int | bool | str | Sizes | None
LOCAL_SIZES = (None, (0, 0, 0), (8, 1, 1), (4, 4, 1), (2, 16, 1), (8, 8, 1), (16, 2, 1))


@dataclass(frozen=True)
class Parameter:
    """One of a family's parameters. A value outside `allowed` is kept, and refused when run."""

    kind: type
    default: Value
    allowed: Sequence[Any] | None = None

    def coerce(self, name: str, value: object) -> Value:
        if value is None:
            return self.default
        if self.kind is str:
            word = str(value).strip().lower()
            # Anything else would not read back from the text form.
            if not re.fullmatch(r"[^\s,()=]+", word):
                raise ValueError(f"{name}={value!r} is not one name: {self.remedy()}")
            return word
        return as_flag(name, value) if self.kind is bool else as_int(name, value)

    def remedy(self) -> str:
        allowed = self.allowed or ()
        if isinstance(allowed, range):
            return f"use {allowed[0]} to {allowed[-1]}"
        *others, last = (format_value(value) for value in allowed)
        return f"use {', '.join(others)} or {last}" if others else f"it must be {last}"


def _declare(parameter: Parameter) -> Any:
    return field(default=parameter.default, metadata={"parameter": parameter})


def size(allowed: Sequence[int]) -> Any:
    """Declare an integer parameter. Left out, it takes the first allowed value."""
    return _declare(Parameter(int, allowed[0], allowed))


def flag(*, must_be: bool | None = None) -> Any:
    """Declare a flag. Left out, it is off, or has the one value that the kernel allows."""
    return _declare(Parameter(bool, bool(must_be), None if must_be is None else (must_be,)))


def optional_flag() -> Any:
    """Declare a flag that the family works out for itself when it is left out."""
    return _declare(Parameter(bool, None))


def choice(allowed: Sequence[str]) -> Any:
    """Declare a parameter that is one of several names. Left out, it takes the first."""
    return _declare(Parameter(str, allowed[0], allowed))


def format_value(value: Value) -> str:
    if isinstance(value, tuple):
        return "x".join(map(str, value))
    return str(int(value) if isinstance(value, bool) else value)


def as_local_size(value: object) -> Sizes | None:
    if value is None:
        return None
    parts = value.lower().split("x") if isinstance(value, str) else value
    try:
        x, y, z = (int(p) if isinstance(p, str) else as_int("lws", p) for p in parts)  # type: ignore[attr-defined]
    except (TypeError, ValueError):
        raise ValueError(f"lws={value!r} is not three sizes: use (8, 4, 1) or 8x4x1") from None
    return (x, y, z)


@dataclass(frozen=True, kw_only=True, repr=False)
class Config(ABC):
    """A frozen, hashable choice of kernel and block sizes. `str()` gives its text form.

    A family is a subclass. Its class variables are its traits: the rest of the package asks for
    those, and never for a family by name.

    Attributes:
        family: The family's name.
        lws: The local size. (0, 0, 0) leaves it to the driver, and None takes the family's default.
    """

    family: ClassVar[str]
    op: ClassVar[str] = "gemm"
    dtypes: ClassVar[tuple[str, ...]]
    kernel_files: ClassVar[tuple[str, ...]] = ()  # every file of kernels/ that its plans may build
    packed_operands: ClassVar[tuple[str, ...]] = ()  # "lhs" and "rhs", if it packs them first
    uses_mmul: ClassVar[bool] = False  # it runs on Arm's matrix-multiply builtin
    sums_in_f16: ClassVar[bool] = False  # it uses the form of that builtin that sums in f16
    fuses_output_stage: ClassVar[bool] = True  # if not, a second launch finishes an 8-bit product
    general_purpose: ClassVar[bool] = False  # the usual choice, which runs any shape on any device

    # The traits below are for the families that ACL has too.
    acl_kernel_type: ClassVar[str] = ""  # the answer by which ACL's rules select it
    in_acl: ClassVar[bool] = False  # follows from `acl_kernel_type`
    blocks_decision: ClassVar[str] = ""  # where its blocks come from, if not `acl_kernel_type`
    is_v1: ClassVar[bool] = False  # it is one of the older kernels that ACL has since removed
    runs_line_by_line: ClassVar[bool] = False  # on a 1 x 1 convolution, each line is a batch
    in_mlgo: ClassVar[bool] = False  # an MLGO file can make ACL choose it
    tuner_id_form: ClassVar[TunerIdForm | None] = None
    gemm_tuner_strategy: ClassVar[GemmTunerStrategy | None] = None

    lws: Sizes | None = None

    def __init_subclass__(cls) -> None:
        cls.in_acl = bool(cls.acl_kernel_type)

    def __post_init__(self) -> None:
        values = vars(self)
        for name, parameter in self.declared().items():
            values[name] = parameter.coerce(name, values[name])
        values["lws"] = as_local_size(self.lws)

    @classmethod
    def declared(cls) -> Mapping[str, Parameter]:
        """The family's parameters, besides `lws`, in the order of the text form."""
        return _declared(cls)

    @classmethod
    @abstractmethod
    def search_space(cls) -> "Iterator[Config]":
        """The configs worth trying."""

    @classmethod
    def suits(cls, problem: Problem) -> bool:
        return problem.op == cls.op and problem.dtype in cls.dtypes

    @classmethod
    def made_for(cls, device: DeviceInfo) -> bool:
        """Whether `tune` should search this family on that device without being asked to."""
        return True

    @classmethod
    def untuned(cls, problem: Problem, device: DeviceInfo) -> "Config | None":
        """A config for `lab.ops` on a device that has no tuned config and no learned tree."""
        return None

    def is_promising(self, problem: Problem, device: DeviceInfo) -> bool:
        """Whether a search of the whole family should spend time on this config."""
        return True

    def local_sizes(self, device: DeviceInfo) -> Sequence[Sizes | None]:
        """The values of `lws` worth trying. A family that sets its own work-group gives [None]."""
        return LOCAL_SIZES

    def parameters(self) -> dict[str, Value]:
        """Every parameter's value, `lws` last."""
        return {name: getattr(self, name) for name in (*self.declared(), "lws")}

    def refusals(self, job: Job, device: DeviceInfo) -> Iterator[str]:
        """Yield every reason why this config cannot run `job` on `device`."""
        problem = job.problem
        if problem.op != self.op:
            yield f"{self.family} runs op={self.op}, not op={problem.op}: use another family"
        if problem.dtype not in self.dtypes:
            types = " and ".join(self.dtypes)
            yield f"{self.family} runs {types}, not {problem.dtype}: use another family"
        yield from self.range_refusals()

    def range_refusals(self) -> Iterator[str]:
        """Yield the reasons why this config cannot run on any problem or device."""
        for name, parameter in self.declared().items():
            value = getattr(self, name)
            if parameter.allowed is not None and value not in parameter.allowed:
                yield f"{name}={format_value(value)} is not allowed: {parameter.remedy()}"
        if self.lws is not None and any(self.lws) and min(self.lws) < 1:
            yield f"lws={format_value(self.lws)}: use three positive sizes, or 0x0x0"

    @abstractmethod
    def plan(self, job: Job, device: DeviceInfo) -> Plan:
        """The buffers and launches of a job that is not refused."""

    def stated(self) -> dict[str, Value]:
        """The parameters that the text form must spell out."""
        defaults = {name: parameter.default for name, parameter in self.declared().items()}
        return {
            key: value for key, value in self.parameters().items() if value != defaults.get(key)
        }

    @cached_property
    def _text(self) -> str:
        values = ",".join(f"{name}={format_value(value)}" for name, value in self.stated().items())
        return f"{self.family}({values})"

    def __repr__(self) -> str:
        return self._text


@cache
def _declared(family: type[Config]) -> dict[str, Parameter]:
    return {f.name: f.metadata["parameter"] for f in fields(family) if "parameter" in f.metadata}
