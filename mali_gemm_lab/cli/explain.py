"""Show what ACL chooses for each shape, and the path through its rules."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_shapes(parser)
    options.add_rules(parser, required=True)
    parser.add_argument("--mlgo", metavar="FILE", help="as ACL chooses with this file loaded")
    options.add_facts(parser)


def run(arguments: Namespace) -> None:
    facts = options.facts(arguments)
    loaded = None if arguments.mlgo is None else lab.formats.read_mlgo(arguments.mlgo)
    problems = dict.fromkeys(options.problems(arguments))
    decisions = (
        lab.decide(item, arguments.target, arguments.release, loaded, **facts) for item in problems
    )
    print(*decisions, sep="\n\n")
