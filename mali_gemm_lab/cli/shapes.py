"""Print the shapes of a workload as CSV."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import options


def add_arguments(parser: ArgumentParser) -> None:
    options.add_shapes(parser)


def run(arguments: Namespace) -> None:
    print(lab.formats.shapes_csv(options.problems(arguments)), end="")
