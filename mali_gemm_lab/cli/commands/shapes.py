"""Print the shapes of a workload as CSV."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import workload


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser)


def run(arguments: Namespace) -> None:
    print(lab.formats.shapes_csv(workload.problems(arguments)), end="")
