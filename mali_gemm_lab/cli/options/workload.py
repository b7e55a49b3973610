"""The options that say which products a command is about."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options.assignments import add_assignments, assignments
from mali_gemm_lab.core.problem import Problem

_FLAGS = {
    "--adj-lhs": ("adj_lhs", True, "for matmul: the left operand is stored transposed"),
    "--adj-rhs": ("adj_rhs", True, "for matmul: the right operand is stored transposed"),
    "--rhs-varies": ("rhs_constant", False, "the right operand changes at every call"),
    "--bias": ("bias", True, "add a row of biases to every row of the result"),
}


def add_arguments(parser: ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "shapes",
        metavar="SHAPES",
        nargs="?" if optional else None,
        help="a built-in network such as resnet50, a file of shapes, a model, or MxNxK[xB]",
    )
    parser.add_argument("--dtype", help="the element type of every shape: f32, f16, u8 or s8")
    add_assignments(parser, "--dim", "NAME=SIZE", "the size of a model's dynamic dimension")
    parser.add_argument("--op", help="ACL's operator: gemm or matmul")
    parser.add_argument("--activation", help="an activation to fuse, such as relu")
    for option, (field, value, meaning) in _FLAGS.items():
        parser.add_argument(option, dest=field, action="store_const", const=value, help=meaning)


def problems(arguments: Namespace) -> list[Problem]:
    dims = assignments("--dim", arguments.dim, "seq=128")
    for name, size in dims.items():
        if not size.isdecimal():
            raise ValueError(f"--dim {name}={size} is not a size: give a whole number")
    sizes = {name: int(size) for name, size in dims.items()}
    given, fields = vars(arguments), ("op", "activation", *(flag[0] for flag in _FLAGS.values()))
    changes = {name: given[name] for name in fields if given[name] is not None}
    listed = lab.workload(arguments.shapes, arguments.dtype, sizes or None)
    return [replace(problem, **changes) for problem in listed] if changes else listed
