"""Show what ACL chooses for each shape, and the path through its rules."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import options
from mali_gemm_lab.families.support.registry import parse_value

_PROBLEM_OPTIONS = ("op", "activation", "adj_lhs", "adj_rhs", "rhs_constant")


def add_arguments(parser: ArgumentParser) -> None:
    options.add_shapes(parser)
    options.add_rules(parser, required=True)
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
    parser.add_argument(
        "--fact", action="append", default=[], metavar="NAME=VALUE", help="such as image2d=0"
    )


def run(arguments: Namespace) -> None:
    given = vars(arguments)
    changes = {name: given[name] for name in _PROBLEM_OPTIONS if given[name] is not None}
    texts = options.assignments("--fact", arguments.fact, "image2d=0")
    facts = {name: parse_value(text) for name, text in texts.items()}
    if reserved := facts.keys() & {"problem", "target", "release", "heuristic"}:
        raise ValueError(f"{reserved.pop()} is not a fact about the device: leave it out of --fact")
    problems = dict.fromkeys(replace(item, **changes) for item in options.problems(arguments))
    decisions = (
        lab.decide(item, arguments.target, arguments.release, **facts) for item in problems
    )
    print(*decisions, sep="\n\n")
