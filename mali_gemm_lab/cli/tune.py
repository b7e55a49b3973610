"""Search for each shape's fastest config within a time budget."""

from argparse import ArgumentParser, Namespace

from mali_gemm_lab import families
from mali_gemm_lab.cli import measuring, mlgo_files, options, outputs, tuner_files


def add_arguments(parser: ArgumentParser) -> None:
    options.add_shapes(parser)
    parser.add_argument(
        "--budget", type=float, default=600, metavar="SECONDS", help="wall time; default: 600"
    )
    parser.add_argument(
        "--family",
        action="append",
        help="default: all that suit a shape or, with --mlgo, those that the file can name; "
        f"any of {', '.join(families.all_families())}",
    )
    measuring.add_arguments(parser)
    mlgo_files.add_mlgo(parser)
    tuner_files.add_tuner(parser)


def run(arguments: Namespace) -> None:
    with outputs.untouched_files_reported(arguments):
        _tune(arguments)


def _tune(arguments: Namespace) -> None:
    # Imported here, so that the other commands start without the runtime.
    from mali_gemm_lab.core.stop import Stop
    from mali_gemm_lab.sweeps.progress import ProgressBar
    from mali_gemm_lab.sweeps.settings import SweepSettings
    from mali_gemm_lab.sweeps.tune.tune import run_tune

    problems, settings = options.problems(arguments), SweepSettings(**measuring.keywords(arguments))
    mlgo_files.prepare(arguments)
    tuner_files.prepare(arguments)
    stop, names = Stop(), mlgo_files.families_to_search(arguments, problems)
    frame = run_tune(problems, arguments.budget, names, settings, ProgressBar("s"), stop)
    if frame.empty and not stop.requested and outputs.requested(arguments):
        raise ValueError(
            f"the budget of {arguments.budget:g} s ended before there was any result, so no file "
            "was written: raise --budget"
        )
    out = None if frame.empty else arguments.out
    unfinished = stop.requested or arguments.tuner  # the local sizes are yet to be timed
    if out and unfinished and outputs.would_lose_rows(out, frame):
        out = None
    measuring.finish(frame, out)
    if stop.requested:
        raise KeyboardInterrupt
    mlgo_files.write(frame, arguments)
    tuner_files.finish(frame, arguments, measuring.keywords(arguments))
