"""Measure configs on shapes, with ACL's choice beside them."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import output_files
from mali_gemm_lab.cli.options import configs, measuring, mlgo_file, workload
from mali_gemm_lab.cli.summary import print_gain, write_and_summarise


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser)
    configs.add_arguments(parser)
    measuring.add_arguments(parser)
    mlgo_file.add_arguments(parser)


def run(arguments: Namespace) -> None:
    with output_files.untouched_files_reported(arguments):
        problems, chosen = configs.points(arguments)
        output_files.check_outputs(arguments, "out", "mlgo")
        mlgo_file.prepare(arguments)
        frame = lab.sweep(problems, chosen, **measuring.keywords(arguments))
        write_and_summarise(frame, arguments.out)
        mlgo_file.write(frame, arguments)
        print_gain(frame, arguments)
