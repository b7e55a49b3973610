"""Print the shapes of a workload as CSV. With --target, they are those that ACL runs there."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import rules, workload


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser)
    rules.add_arguments(parser)
    workload.add_fast_math(parser)


def run(arguments: Namespace) -> None:
    print(lab.formats.shapes_csv(workload.problems(arguments)), end="")
