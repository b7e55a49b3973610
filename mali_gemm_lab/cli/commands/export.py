"""Turn stored results into files for ACL."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import mlgo_file, rules, tuner_files
from mali_gemm_lab.cli.output_files import check_outputs
from mali_gemm_lab.cli.summary import print_gain


def add_arguments(parser: ArgumentParser) -> None:
    rules.add_results(parser)
    mlgo_file.add_arguments(parser)
    tuner_files.add_tuner(parser)
    tuner_files.add_gemm_tuner(parser)


def run(arguments: Namespace) -> None:
    if not (arguments.mlgo or arguments.tuner or arguments.gemm_tuner):
        raise ValueError("say what to write: give --mlgo FILE, --tuner FILE or --gemm-tuner FOLDER")
    check_outputs(arguments, "mlgo", "tuner")
    mlgo_file.check(arguments)
    tuner_files.check(arguments)
    frame = lab.results(*arguments.results)
    mlgo_file.write(frame, arguments)
    tuner_files.write(frame, arguments)
    if arguments.mlgo or arguments.tuner:
        print_gain(frame, arguments)
