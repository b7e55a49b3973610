"""Search for each shape's fastest config within a time budget."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab.cli import output_files
from mali_gemm_lab.cli.options import configs, measuring, mlgo_file, tuner_files, workload
from mali_gemm_lab.cli.summary import write_and_summarise


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser)
    parser.add_argument(
        "--budget",
        type=float,
        default=600,
        metavar="SECONDS",
        help="how long to search (default: 600)",
    )
    configs.add_families(parser, "a family to search, in place of all that suit a shape")
    measuring.add_arguments(parser)
    mlgo_file.add_arguments(parser)
    tuner_files.add_tuner(parser)


def run(arguments: Namespace) -> None:
    with output_files.untouched_files_reported(arguments):
        _tune(arguments)


def _tune(arguments: Namespace) -> None:
    # Imported here, so that the other commands start without the runtime.
    from mali_gemm_lab.core.stop import Stop
    from mali_gemm_lab.sweeps.progress import ProgressBar
    from mali_gemm_lab.sweeps.settings import SweepSettings
    from mali_gemm_lab.sweeps.tune.tune import run_tune

    problems = workload.problems(arguments)
    settings = SweepSettings(**measuring.keywords(arguments))
    output_files.check_outputs(arguments, "out", "mlgo", "tuner")
    mlgo_file.prepare(arguments)
    tuner_files.prepare(arguments)
    stop, names = Stop(), mlgo_file.families_to_search(arguments, problems)
    frame = run_tune(problems, arguments.budget, names, settings, ProgressBar("s"), stop)
    if frame.empty and not stop.requested and output_files.requested(arguments):
        raise ValueError(
            f"the budget of {arguments.budget:g} s ended before there was any result, so no file "
            "was written: raise --budget"
        )
    out = None if frame.empty else arguments.out
    unfinished = stop.requested or arguments.tuner  # the local sizes are yet to be timed
    if out and unfinished and output_files.would_lose_rows(out, frame):
        out = None
    if arguments.tuner and not stop.requested:
        if out:
            lab.formats.write_results(frame, out)  # in case the next step is interrupted
        frame = tuner_files.with_local_sizes(frame, arguments, measuring.keywords(arguments))
        out = arguments.out
    write_and_summarise(frame, out)
    if stop.requested:
        raise KeyboardInterrupt
    mlgo_file.write(frame, arguments)
    tuner_files.write(frame, arguments)
