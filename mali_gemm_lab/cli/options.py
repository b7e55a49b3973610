"""Options that several commands share."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import mali_gemm_lab as lab
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families import parse_value
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASE_NAMES

RELEASE_HELP = f"of ACL: one of {', '.join(RELEASE_NAMES)}"
_PROBLEM_OPTIONS = ("op", "activation", "adj_lhs", "adj_rhs", "rhs_constant", "bias")


def assignments(option: str, texts: list[str], example: str) -> dict[str, str]:
    """Read repeated NAME=VALUE options."""
    values: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value:
            raise ValueError(f"cannot read {option} {text}: write it as {option} {example}")
        if name in values:
            raise ValueError(f"{option} names {name} twice: give it once, as {option} {example}")
        values[name] = value
    return values


def add_shapes(parser: ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "shapes",
        metavar="SHAPES",
        nargs="?" if optional else None,
        help="a built-in name, a file, or MxNxK[xB]",
    )
    parser.add_argument("--dtype", help="f32, f16, u8 or s8, for every shape")
    parser.add_argument(
        "--dim", action="append", default=[], metavar="NAME=SIZE", help="a model's dynamic size"
    )
    parser.add_argument("--op", help="gemm or matmul")
    parser.add_argument("--activation", help="a fused activation, such as relu")
    for side in ("lhs", "rhs"):
        parser.add_argument(
            f"--adj-{side}", action="store_const", const=True, help=f"MatMul: {side} is transposed"
        )
    parser.add_argument(
        "--rhs-varies",
        dest="rhs_constant",
        action="store_const",
        const=False,
        help="the right operand is not prepared once and reused",
    )
    parser.add_argument("--bias", action="store_const", const=True, help="add a bias row")


def problems(arguments: Namespace) -> list[Problem]:
    dims = assignments("--dim", arguments.dim, "seq=128")
    for name, size in dims.items():
        if not size.isdecimal():
            raise ValueError(f"--dim {name}={size} is not a size: give a whole number")
    sizes = {name: int(size) for name, size in dims.items()}
    given = vars(arguments)
    changes = {name: given[name] for name in _PROBLEM_OPTIONS if given[name] is not None}
    listed = lab.workload(arguments.shapes, arguments.dtype, sizes or None)
    return [replace(problem, **changes) for problem in listed] if changes else listed


def add_facts(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--fact", action="append", default=[], metavar="NAME=VALUE", help="such as image2d=0"
    )


def facts(arguments: Namespace) -> dict[str, Any]:
    texts = assignments("--fact", arguments.fact, "image2d=0")
    if reserved := texts.keys() & {"path", "problem", "target", "release", "heuristic"}:
        raise ValueError(f"{reserved.pop()} is not a fact about the device: leave it out of --fact")
    return {name: parse_value(text) for name, text in texts.items()}


def add_rules(parser: ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--target", required=required, help="whose rules: g76, or a name such as 'Mali-G610 r0p0'"
    )
    parser.add_argument("--release", default=DEFAULT_RELEASE, help=RELEASE_HELP)


def check_output(option: str, path: str, others: Iterable[str | None]) -> None:
    """Make sure that `path` can be written, and is none of the command's other files."""
    check_writable(path)
    out = Path(path).expanduser().resolve()
    if any(other and Path(other).expanduser().resolve() == out for other in others):
        raise ValueError(f"{option} would overwrite {path}: give it another name")


def check_writable(*paths: str | None) -> None:
    """Fail now, not after hours of measuring."""
    for path in (Path(path).expanduser() for path in paths if path is not None):
        if path.is_dir():
            raise ValueError(f"{path} is a folder: name a file")
        if not path.parent.is_dir():
            raise ValueError(f"cannot write {path}: make the folder {path.parent} first")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise ValueError(f"cannot write {path}: permission denied; choose another place")
