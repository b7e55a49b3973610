"""Show what ACL chooses for each shape, and the path through its rules."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import rules, workload


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser)
    rules.add_arguments(parser, required=True)
    parser.add_argument(
        "--mlgo", metavar="FILE", help="show what ACL chooses once it has loaded this MLGO file"
    )
    rules.add_facts(parser)


def run(arguments: Namespace) -> None:
    facts = rules.facts(arguments)
    loaded = None if arguments.mlgo is None else lab.formats.read_mlgo(arguments.mlgo)
    problems = dict.fromkeys(workload.problems(arguments))
    decisions = (
        lab.decide(item, arguments.target, arguments.release, loaded, **facts) for item in problems
    )
    print(*decisions, sep="\n\n")
