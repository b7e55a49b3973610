"""How every picture writes numbers, shapes, units and its warning."""

from collections.abc import Iterable

import pandas as pd

from mali_gemm_lab.core.device import names_a_mali
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.families.support.descriptions import parameter_words
from mali_gemm_lab.heuristics.acl.targets import gpu_name, is_that_mali

_AXES = {
    "m": "M (rows of the result)",
    "n": "N (columns of the result)",
    "k": "K (terms of each sum)",
    "m0": "M0 (rows per work-item)",
    "n0": "N0 (columns per work-item)",
    "k0": "K0 (terms per step)",
    "h0": "H0 (strips of B per packed row)",
    "v0": "V0 (strips of A per packed row)",
    "lws": "Local size",
}
_TYPES = {
    "f32": "32-bit float",
    "f16": "16-bit float",
    "qasymm8": "8-bit unsigned",
    "qasymm8_signed": "8-bit signed",
    "q4": "4-bit weights",
}


def axis_label(name: str) -> str:
    is_switch = name.startswith(("lhs_", "rhs_")) and name != "rhs_constant"
    return parameter_words(name)[0] if is_switch else _AXES.get(name, name)


def type_label(dtype: str) -> str:
    return _TYPES.get(dtype, dtype)


def shape_label(problem: Problem, dtype: bool = False) -> str:
    shape, _, rest = str(problem).replace("rhs not constant", "B changes").partition(" ")
    return shape.replace("x", "×") + (f" {rest}" if dtype else rest.removeprefix(problem.dtype))


def product_label(problem: Problem) -> str:
    """As in "1×64×64×6 in 32-bit float (B changes)"."""
    sizes, _, notes = shape_label(problem).partition(", ")
    return f"{sizes} in {type_label(problem.dtype)}" + f" ({notes})" * bool(notes)


def rate_unit(rows: pd.DataFrame) -> str:
    integer = rows["dtype"].str.startswith("qasymm8")
    return "GOPS" if integer.all() else "GFLOPS or GOPS" if integer.any() else "GFLOPS"


def caveat(device: str, target: str, release: str, stand_ins: Iterable[str]) -> str:
    """The warning for any plot. `stand_ins` are cells of the column `emulated`."""
    notes, gpu = [], f"a {gpu_name(target)}" if target else "one"
    if not names_a_mali(device):
        notes.append(f"Not a Mali: these times say nothing about {gpu}")
    elif target and not is_that_mali(device, target, release):
        notes.append(f"Another Mali: these times say nothing about {gpu}")
    if emulated := emulated_in(stand_ins):
        notes.append(f"* emulated {', '.join(emulated)}")
    return "; ".join(notes)
