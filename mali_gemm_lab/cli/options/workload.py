"""The options that say which layers and products a command is about."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options.assignments import add_assignments, assignments
from mali_gemm_lab.core.activation import as_activation
from mali_gemm_lab.core.layers import Product, changed
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, Q4, Problem, as_dtype
from mali_gemm_lab.core.wording import listed

if TYPE_CHECKING:
    from mali_gemm_lab.formats.workloads import Workload

_FLAGS = {
    "--adj-lhs": ("adj_lhs", True, "for matmul: the left operand is stored transposed"),
    "--adj-rhs": ("adj_rhs", True, "for matmul: the right operand is stored transposed"),
    "--rhs-varies": ("rhs_constant", False, "the right operand changes at every call"),
    "--bias": ("bias", True, "add a row of biases to every row of the result"),
}
_OF_PRODUCTS_ONLY = ("op", "adj_lhs", "adj_rhs", "rhs_constant")
SHAPES = "a built-in network such as resnet50, a file of shapes, a model, or MxNxK[xB]"


def add_arguments(parser: ArgumentParser, optional: bool = False) -> None:
    parser.add_argument("shapes", metavar="SHAPES", nargs="?" if optional else None, help=SHAPES)
    add_options(parser)


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dtype",
        help="the element type of every shape: f32, f16, u8, s8 or q4. A command that measures "
        "products takes several, as in f16,s8",
    )
    add_assignments(parser, "--dim", "NAME=SIZE", "the size of a model's dynamic dimension")
    parser.add_argument(
        "--sample",
        metavar="FILE.npz",
        help="inputs on which to run an ONNX model, to see its sizes",
    )
    parser.add_argument(
        "--profile", metavar="FILE.json", help="ONNX Runtime's profile of a run, for the same"
    )
    parser.add_argument("--op", help="ACL's operator: gemm or matmul")
    parser.add_argument("--activation", help="an activation to fuse, such as relu")
    for option, (field, value, meaning) in _FLAGS.items():
        parser.add_argument(option, dest=field, action="store_const", const=value, help=meaning)


def add_fast_math(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fast-math",
        action="store_true",
        help="ACL's switch of that name, which lets more layers take Winograd's method",
    )


def layers(arguments: Namespace) -> Workload:
    if "," in (arguments.dtype or ""):
        raise ValueError(f"this command takes one --dtype, and {arguments.dtype} names several")
    return _layers(arguments, arguments.dtype)


def _layers(arguments: Namespace, dtype: str | None) -> Workload:
    from mali_gemm_lab.formats.models.dims import RunSizes
    from mali_gemm_lab.formats.workloads import Workload, read_workload

    dims = assignments("--dim", arguments.dim, "seq=128")
    for name, size in dims.items():
        if not size.isdecimal():
            raise ValueError(f"--dim {name}={size} is not a size: give a whole number")
    sizes = RunSizes(
        {n: int(size) for n, size in dims.items()}, arguments.sample, arguments.profile
    )
    found = read_workload(arguments.shapes, dtype, sizes)
    if changes := _given(arguments, _OF_PRODUCTS_ONLY):
        if found.model and arguments.target:
            warnings.warn(
                "--op, --adj-lhs, --adj-rhs and --rhs-varies turn each layer into a bare product, "
                f"so these are not the products that ACL runs for {found.model}",
                stacklevel=2,
            )
        bare = [replace(p, **changes, mac_share=None) for p in found.problems(None, "")]
        found = Workload([Product(problem, problem) for problem in bare])
    if changes := _given(arguments, ("bias", "activation")):
        if "activation" in changes:
            changes["activation"] = as_activation(changes["activation"])
        found = replace(found, layers=[changed(layer, **changes) for layer in found.layers])
    return found


def problems(arguments: Namespace, lowering: bool = True) -> list[Problem]:
    """The products that ACL runs on the target or, without one, the layers in plain form."""
    names = [] if arguments.dtype is None else arguments.dtype.split(",")
    dtypes = dict.fromkeys(as_dtype(name.strip()) for name in names) or [None]
    found = [
        p for dtype in dtypes for p in _problems(arguments, _layers(arguments, dtype), lowering)
    ]
    files = [f"--{name}" for name in ("mlgo", "tuner") if getattr(arguments, name, None)]
    if files and all(problem.dtype == Q4 for problem in found):
        raise ValueError(
            f"{ACL_LACKS_Q4}, so no file can change these shapes: leave out {listed(files)}, "
            "and take the winners with `mali-gemm-lab export --kernels`"
        )
    return found


def _problems(arguments: Namespace, found: Workload, lowering: bool) -> list[Problem]:
    if lowering and (target := _target(arguments, found)) is not None:
        return found.problems(target, arguments.release, arguments.fast_math)
    if getattr(arguments, "fast_math", False):
        raise ValueError("--fast-math changes what ACL runs on a Mali: give a --target too")
    finishing = _given(arguments, ("bias", "activation"))
    return [replace(problem, **finishing) for problem in found.problems(None, "")]


def _target(arguments: Namespace, found: Workload) -> str | None:
    """A Mali that measures, and is given no target, stands for its own."""
    measures_here = hasattr(arguments, "device") and not arguments.scheduler
    if arguments.target is not None or not (measures_here and found.model):
        return arguments.target
    return lab.heuristics.device_target(lab.device(arguments.device).info, arguments.release)


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
