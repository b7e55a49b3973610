"""Show what ACL chooses for each layer, and the path through its rules."""

from argparse import ArgumentParser, Namespace
from collections import Counter

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import rules, workload


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser)
    rules.add_arguments(parser, required=True)
    parser.add_argument(
        "--mlgo", metavar="FILE", help="show what ACL chooses once it has loaded this MLGO file"
    )
    workload.add_fast_math(parser)
    rules.add_facts(parser)


def run(arguments: Namespace) -> None:
    facts = rules.facts(arguments)
    loaded = None if arguments.mlgo is None else lab.formats.read_mlgo(arguments.mlgo)
    found, whose = workload.layers(arguments), (arguments.target, arguments.release)
    lowered = found.lowered(*whose, heuristic=loaded, fast_math=arguments.fast_math, **facts)
    coverage, counts = found.coverage(lowered), Counter(one.layer for one in lowered)
    sections = []
    for one in dict.fromkeys(lowered):
        if found.model:
            share = coverage.share_of(one.layer, counts[one.layer])
            sections.append(f"{one}\nWork:    {share}")
        elif one.method == "other":
            sections.append(str(one))
        if one.problem and one.method != "other":
            # Where ACL has no answer, asking again raises the reason.
            sections.append(str(one.decision or lab.decide(one.problem, *whose, loaded, **facts)))
    print(*sections, *[f"In {found.model}, {coverage}"] * bool(found.model), sep="\n\n")
