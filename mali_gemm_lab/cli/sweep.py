"""Measure configs on shapes, with ACL's choice beside them."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import configs, measuring, mlgo_files, options, outputs


def add_arguments(parser: ArgumentParser) -> None:
    options.add_shapes(parser)
    configs.add_arguments(parser)
    measuring.add_arguments(parser)
    mlgo_files.add_mlgo(parser)


def run(arguments: Namespace) -> None:
    with outputs.untouched_files_reported(arguments):
        problems, chosen = configs.points(arguments)
        mlgo_files.prepare(arguments)
        frame = lab.sweep(problems, chosen, **measuring.keywords(arguments))
        measuring.finish(frame, arguments.out)
        mlgo_files.write(frame, arguments)
