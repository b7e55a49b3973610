"""How ACL's two tuners spell a family's configs. Families declare these as traits."""

from collections.abc import Mapping
from typing import NamedTuple


class TunerIdForm(NamedTuple):
    """A family's ids in a CLTuner file, which `heuristics.acl.tuner_ids` reads and writes."""

    # What follows the kernel's name. A field is a parameter, or one that `tuner_ids` defines.
    template: str
    kernels: Mapping[str, Mapping[str, bool]]  # each kernel's name, and the flags that it implies
    marks: tuple[str, ...] = ()  # those that ACL 24.11 may put in `{marks}`
    tunable: bool = True  # if not, the kernel keeps its local size whatever a file says


FLOAT_MARKS = ("add_bias", "broadcast_bias", "3di", "3do", "fused_activation")


class GemmTunerStrategy(NamedTuple):
    """The program of ACL's `examples/gemm_tuner` that runs a family."""

    name: str
    dtypes: tuple[str, ...]
    columns: tuple[str, ...]  # the parameters in a line of its config CSV
