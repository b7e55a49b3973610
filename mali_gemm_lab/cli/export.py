"""Turn stored results into files for ACL."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import mlgo_files, options, tuner_files


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("results", nargs="+", metavar="RESULTS", help="stores and result CSVs")
    parser.add_argument("--target", help="the Mali that the files are for; default: as measured")
    parser.add_argument("--release", help=f"{options.RELEASE_HELP}; default: as measured")
    mlgo_files.add_mlgo(parser)
    tuner_files.add_tuner(parser)
    tuner_files.add_gemm_tuner(parser)


def run(arguments: Namespace) -> None:
    if not (arguments.mlgo or arguments.tuner or arguments.gemm_tuner):
        raise ValueError("say what to write: give --mlgo FILE, --tuner FILE or --gemm-tuner FOLDER")
    mlgo_files.check(arguments, *arguments.results, arguments.tuner_base)
    tuner_files.check(arguments, *arguments.results, arguments.mlgo)
    frame = lab.results(*arguments.results)
    mlgo_files.write(frame, arguments)
    tuner_files.write(frame, arguments)
