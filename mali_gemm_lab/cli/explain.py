"""Show what ACL chooses for each shape, and the path through its rules."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import options
from mali_gemm_lab.families import parse_value


def add_arguments(parser: ArgumentParser) -> None:
    options.add_shapes(parser)
    options.add_rules(parser, required=True)
    parser.add_argument("--mlgo", metavar="FILE", help="as ACL chooses with this file loaded")
    parser.add_argument(
        "--fact", action="append", default=[], metavar="NAME=VALUE", help="such as image2d=0"
    )


def run(arguments: Namespace) -> None:
    texts = options.assignments("--fact", arguments.fact, "image2d=0")
    facts = {name: parse_value(text) for name, text in texts.items()}
    if reserved := facts.keys() & {"problem", "target", "release", "heuristic"}:
        raise ValueError(f"{reserved.pop()} is not a fact about the device: leave it out of --fact")
    loaded = None if arguments.mlgo is None else lab.formats.read_mlgo(arguments.mlgo)
    problems = dict.fromkeys(options.problems(arguments))
    decisions = (
        lab.decide(item, arguments.target, arguments.release, loaded, **facts) for item in problems
    )
    print(*decisions, sep="\n\n")
