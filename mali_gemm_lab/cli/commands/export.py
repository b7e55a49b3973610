"""Turn stored results into files for ACL, or into a C library of the fastest kernels."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import kernel_folder, mlgo_file, rules, tuner_files
from mali_gemm_lab.cli.output_files import check_outputs
from mali_gemm_lab.cli.summary import print_gain


def add_arguments(parser: ArgumentParser) -> None:
    rules.add_results(parser)
    mlgo_file.add_arguments(parser)
    tuner_files.add_tuner(parser)
    tuner_files.add_gemm_tuner(parser)
    kernel_folder.add_arguments(parser)


def run(arguments: Namespace) -> None:
    if not (arguments.mlgo or arguments.tuner or arguments.gemm_tuner or arguments.kernels):
        raise ValueError(
            "say what to write: give --mlgo FILE, --tuner FILE, --gemm-tuner FOLDER or "
            "--kernels FOLDER"
        )
    check_outputs(arguments, "mlgo", "tuner")
    mlgo_file.check(arguments)
    tuner_files.check(arguments)
    kernel_folder.check(arguments)
    frame = lab.results(*arguments.results)
    mlgo_file.write(frame, arguments)
    tuner_files.write(frame, arguments)
    kernel_folder.write(frame, arguments)
    if arguments.mlgo or arguments.tuner:
        print_gain(frame, arguments)
