"""How ACL's two tuners spell a family's configs. Families declare these as traits."""

from collections.abc import Mapping
from typing import NamedTuple


class TunerIdForm(NamedTuple):
    """A family's ids in a CLTuner file."""

    kernels: Mapping[str, Mapping[str, bool]]  # each kernel's name, and the flags that it implies
    numbers: tuple[str, ...]  # the parameters that follow the shape
    never_marked: tuple[str, ...] = ()  # the marks that ACL leaves out of this family's ids
    marks_both_3d: bool = True  # whether `3di` and `3do` appear when both sides are 3-D


class GemmTunerStrategy(NamedTuple):
    """The program of ACL's `examples/gemm_tuner` that runs a family."""

    name: str
    dtypes: tuple[str, ...]
    columns: tuple[str, ...]  # the parameters in a line of its config CSV
