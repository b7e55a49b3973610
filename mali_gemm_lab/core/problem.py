"""A matrix product to compute: its sizes, its element type, and any bias and activation."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from mali_gemm_lab.core.activation import Activation, as_activation
from mali_gemm_lab.core.conv_form import ConvForm, as_conv_form
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.values import as_flag, as_int_between

NUMPY_TYPES: dict[str, np.dtype] = {
    "f32": np.dtype(np.float32),
    "f16": np.dtype(np.float16),
    "qasymm8": np.dtype(np.uint8),
    "qasymm8_signed": np.dtype(np.int8),
}
FLOAT_TYPES = ("f32", "f16")
QUANTIZED_TYPES = ("qasymm8", "qasymm8_signed")
Q4 = "q4"  # f32 but for the weights, which have four bits. ACL has no such type.
DTYPES = (*NUMPY_TYPES, Q4)
ACL_LACKS_Q4 = "ACL has no kernel for 4-bit weights"
OPS = ("gemm", "matmul")
# Kernels take the dimensions as 32-bit integers.
MAX_DIMENSION = 2**31 - 1
# The fields that make two problems equal, in the order of the results frame.
PROBLEM_FIELDS = (
    "m", "n", "k", "batch", "dtype", "rhs_constant", "op", "adj_lhs", "adj_rhs", "bias",
    "activation", "conv_form",
)  # fmt: skip

_SHORT_TYPES = {"u8": "qasymm8", "s8": "qasymm8_signed"}
_TYPE_ALIASES = {
    **_SHORT_TYPES,
    **dict.fromkeys(("float32", "fp32", "float", "single"), "f32"),
    **dict.fromkeys(("float16", "fp16", "half"), "f16"),
    **dict.fromkeys(("uint8", "quint8", "qasymmu8"), "qasymm8"),
    **dict.fromkeys(("int8", "i8", "qint8", "qasymms8"), "qasymm8_signed"),
    **dict.fromkeys(("int4", "uint4"), Q4),
}


class MacShare(NamedTuple):
    """The part of a model's multiply-adds that one layer does."""

    fraction: float
    model: str


def as_dtype(value: object) -> str:
    """The stored name of an element type."""
    name = str(value).strip().lower().rpartition(".")[2]  # as in torch.float32
    name = _TYPE_ALIASES.get(name, name)
    if name not in DTYPES:
        raise unknown_name("dtype", value, [*DTYPES, *_SHORT_TYPES])
    return name


def dtype_for(dtype: str, has_constant_weights: bool) -> str:
    """A layer's type in a model of `dtype`. Only weights are ever held in four bits."""
    return "f32" if dtype == Q4 and not has_constant_weights else dtype


def as_op(value: object) -> str:
    """The stored name of an operator."""
    name = str(value).lower()
    if name not in OPS:
        raise unknown_name("op", name, OPS)
    return name


@dataclass(frozen=True, init=False)
class Problem:
    """`batch` products of an (m, k) matrix and a (k, n) matrix.

    A problem is immutable and hashable, and has each argument as an attribute.

    Args:
        dtype: `f32`, `f16`, `qasymm8` (or `u8`), `qasymm8_signed` (or `s8`) or `q4`. An 8-bit
            problem is measured with offsets on both operands and a per-tensor requantisation.
            `q4` is f32 with 4-bit weights, which have a scale and a zero point per 32 along K.
        rhs_constant: The right operand is packed once and reused, as a layer's weights are.
        bias: One row is added to every row of the result.
        activation: An `Activation`, or text such as `relu` or `lu_brelu(a=6,b=-1)`.
        op: `gemm`, or `matmul` for ACL's MatMul operator, which has no constant operand.
        adj_lhs: The left operand is stored transposed. This needs `op="matmul"`.
        adj_rhs: The right operand is stored transposed. This needs `op="matmul"`.
        name: A label, such as the layer's name. It takes no part in equality.
        conv_form: How a convolution hands this product to ACL, which changes its launch.
            `lower` and `workload` set it.
        mac_share: The layer's share of its model's multiply-adds. `workload` sets it, and it
            takes no part in equality.
    """

    m: int
    n: int
    k: int
    batch: int
    dtype: str
    rhs_constant: bool
    bias: bool
    activation: Activation | None
    op: str
    adj_lhs: bool
    adj_rhs: bool
    name: str | None = field(compare=False)
    conv_form: ConvForm | None
    mac_share: MacShare | None = field(compare=False, repr=False)

    def __init__(
        self,
        m: int,
        n: int,
        k: int,
        batch: int = 1,
        *,
        dtype: str = "f32",
        rhs_constant: bool = True,
        bias: bool = False,
        activation: Activation | str | None = None,
        op: str = "gemm",
        adj_lhs: bool = False,
        adj_rhs: bool = False,
        name: str | None = None,
        conv_form: ConvForm | str | None = None,
        mac_share: MacShare | None = None,
    ) -> None:
        sizes = {"m": m, "n": n, "k": k, "batch": batch}
        op = as_op(op)
        vars(self).update(
            {key: as_int_between(key, size, 1, MAX_DIMENSION) for key, size in sizes.items()},
            dtype=as_dtype(dtype),
            rhs_constant=as_flag("rhs_constant", rhs_constant) and op == "gemm",
            bias=as_flag("bias", bias),
            activation=as_activation(activation),
            op=op,
            adj_lhs=as_flag("adj_lhs", adj_lhs),
            adj_rhs=as_flag("adj_rhs", adj_rhs),
            name=None if name is None else str(name),
            conv_form=as_conv_form(conv_form) if op == "gemm" else None,
            mac_share=mac_share,
        )
        if op == "gemm" and (self.adj_lhs or self.adj_rhs):
            raise ValueError("only MatMul reads transposed operands: add op='matmul'")
        if op == "matmul" and self.dtype == Q4:
            raise ValueError("ACL's MatMul has no 4-bit weights: leave out op='matmul'")
        if self.conv_form and self.m % (self.conv_form.width or 1):
            raise ValueError(
                f"m={self.m} is not whole lines of conv_form={self.conv_form}: leave out conv_form"
            )

    @property
    def quantized(self) -> bool:
        """Whether the elements are 8-bit integers."""
        return self.dtype in QUANTIZED_TYPES

    @property
    def flops(self) -> int:
        """The number of multiplications and additions: `2 * m * n * k * batch`.

        A Winograd product is repeated for each image, and this counts them all.
        """
        images = self.conv_form.images if self.conv_form else 1
        return 2 * self.m * self.n * self.k * self.batch * images

    def resized(self, **sizes: int) -> "Problem":
        """Return the same kind of product with other sizes, which is no longer a model's layer."""
        return replace(self, **sizes, name=None, conv_form=None, mac_share=None)  # type: ignore[arg-type]

    def columns(self) -> dict[str, object]:
        """This problem's cells in a row of the results frame."""
        cells = {key: getattr(self, key) for key in PROBLEM_FIELDS}
        return cells | {name: str(cells[name] or "") for name in ("activation", "conv_form")}

    def __str__(self) -> str:
        shape = f"{self.m}x{self.n}x{self.k}" + (f"x{self.batch}" if self.batch > 1 else "")
        notes = [
            "matmul" if self.op == "matmul" else "" if self.rhs_constant else "rhs not constant",
            *(flag for flag in ("adj_lhs", "adj_rhs", "bias") if getattr(self, flag)),
            str(self.activation or ""),
            str(self.conv_form or ""),
        ]
        return ", ".join([f"{shape} {self.dtype}", *filter(None, notes)])


def as_problems(problems: Problem | Iterable[Problem]) -> list[Problem]:
    """One problem or several, as a list that is not empty."""
    if isinstance(problems, str) or not isinstance(problems, Iterable):
        problems = [problems]
    listed = list(problems)
    for item in listed:
        if not isinstance(item, Problem):
            raise ValueError(
                f"{item!r} is not a Problem: use lab.Problem(m, n, k) or lab.workload(name)"
            )
    if not listed:
        raise ValueError("no problems were given: use lab.Problem(m, n, k) or lab.workload(name)")
    return listed
