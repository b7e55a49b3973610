"""A model's dynamic dimensions, and the sizes that the user gives them."""

from collections.abc import Iterable, Mapping
from shlex import quote
from typing import Any, NamedTuple

from mali_gemm_lab.core.errors import MissingDimensions, unknown_name
from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.core.problem import MAX_DIMENSION
from mali_gemm_lab.core.values import as_int_between

Dims = Mapping[str, int]
Sample = Mapping[str, Any] | PathLike


class RunSizes(NamedTuple):
    """Where the sizes come from that a model's file leaves open."""

    dims: Dims | None = None
    sample: Sample | None = None
    profile: PathLike | None = None

    @property
    def from_a_run(self) -> bool:
        return self.sample is not None or self.profile is not None


def resolve_dims(dynamic: Iterable[str], dims: Dims, defaults: Dims) -> dict[str, int]:
    """A size for each dynamic dimension. Every missing one is asked for in one error."""
    names = list(dict.fromkeys(dynamic))
    if dims and not names:
        raise ValueError(f"it has no dynamic dimensions: leave out {', '.join(map(str, dims))}")
    for name in dims:
        if name not in names:
            raise unknown_name("dimension", name, names)
    dims = {**defaults, **dims}
    if missing := [name for name in names if name not in dims]:
        options = " ".join(f"--dim {quote(f'{name}=SIZE')}" for name in missing)
        items = ", ".join(f"{name!r}: SIZE" for name in missing)
        message = f"dynamic dimensions need a size: add {options}, or dims={{{items}}}"
        raise MissingDimensions(message, missing)
    # 0 is the length of a decoder's cache before its first token.
    return {name: as_int_between(name, dims[name], 0, MAX_DIMENSION) for name in names}
