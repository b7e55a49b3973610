"""The activations that ACL's GEMM kernels can fuse."""

import re
from dataclasses import dataclass

from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.values import as_float

ACTIVATIONS = (
    "identity", "relu", "brelu", "lu_brelu", "lrelu", "linear", "abs", "square", "sqrt",
    "logistic", "tanh", "srelu", "elu", "hard_swish", "gelu",
)  # fmt: skip

_TEXT_FORM = re.compile(r"(\w+)(?:\((?:a=([^,()]+))?,?(?:b=([^,()]+))?\))?")


@dataclass(frozen=True)
class Activation:
    """A function that is applied to every cell of the result, named as in ACL.

    Args:
        name: One of `identity`, `relu`, `brelu`, `lu_brelu`, `lrelu`, `linear`, `abs`, `square`,
            `sqrt`, `logistic`, `tanh`, `srelu`, `elu`, `hard_swish` and `gelu`.
        a: The first constant. For `brelu` and `lu_brelu` it is the upper bound.
        b: The second constant. For `lu_brelu` it is the lower bound.
    """

    name: str
    a: float = 0.0
    b: float = 0.0

    def __post_init__(self) -> None:
        name = str(self.name).lower()
        if name == "swish":
            raise ValueError("ACL's GEMM kernels do not build with swish: use hard_swish or gelu")
        if name == "relu6":
            raise ValueError("ACL has no relu6 by that name: write brelu(a=6)")
        if name not in ACTIVATIONS:
            raise unknown_name("activation", self.name, ACTIVATIONS)
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "a", as_float("a", self.a))
        object.__setattr__(self, "b", as_float("b", self.b))

    def __str__(self) -> str:
        constants = [f"{key}={value!r}" for key, value in (("a", self.a), ("b", self.b)) if value]
        return f"{self.name}({','.join(constants)})" if constants else self.name


def as_activation(value: "Activation | str | None") -> Activation | None:
    """Read an activation from its text form, such as `relu` or `lu_brelu(a=6,b=-1)`."""
    if value is None or isinstance(value, Activation):
        return value
    if value == "":  # as the results frame writes it
        return None
    match = _TEXT_FORM.fullmatch(str(value).replace(" ", "").lower())
    if match is None:
        raise ValueError(f"cannot read the activation {value!r}: write relu or lu_brelu(a=6,b=-1)")
    name, a, b = match.groups()
    try:
        constants = float(a or 0), float(b or 0)
    except ValueError:
        raise ValueError(f"the constants of the activation {value!r} must be numbers") from None
    return Activation(name, *constants)
