"""Search for each shape's fastest config within a time budget."""

import time
from argparse import ArgumentParser, Namespace

from mali_gemm_lab.cli import output_files
from mali_gemm_lab.cli.options import configs, measuring, mlgo_file, tuner_files, workload
from mali_gemm_lab.cli.summary import print_gain, write_and_summarise

# As multiples of the time that the command takes to start up.
_CLOSING, _LEARNING, _LEARNING_PER_SHAPE = 0.8, 1.5, 0.02
_SLOWEST_START_UP_S = 4.0  # beyond this, it was reading a model or setting a device up


def add_arguments(parser: ArgumentParser) -> None:
    workload.add_arguments(parser)
    parser.add_argument(
        "--budget",
        type=float,
        default=600,
        metavar="SECONDS",
        help="how long the whole command may take (default: 600)",
    )
    configs.add_families(parser, "a family to search, in place of all that suit a shape")
    configs.add_own_search(parser)
    measuring.add_arguments(parser)
    mlgo_file.add_arguments(parser)
    tuner_files.add_tuner(parser)


def run(arguments: Namespace) -> None:
    with output_files.untouched_files_reported(arguments):
        _tune(arguments, time.monotonic())


def _tune(arguments: Namespace, began: float) -> None:
    # Imported here, so that the other commands start without the runtime.
    from mali_gemm_lab.core.stop import Stop
    from mali_gemm_lab.sweeps.progress import ProgressBar
    from mali_gemm_lab.sweeps.settings import SweepSettings
    from mali_gemm_lab.sweeps.tune.aim import Aim
    from mali_gemm_lab.sweeps.tune.tune import run_tune

    problems = workload.problems(arguments)
    settings = SweepSettings(**measuring.keywords(arguments))
    output_files.check_outputs(arguments, "out", "mlgo", "tuner")
    mlgo_file.prepare(arguments)
    tuner_files.prepare(arguments)
    own = configs.own_candidates(arguments)
    stop, names = Stop(), [*arguments.family, *own, *configs.for_the_rest(own, problems)] or None
    aim = Aim(mlgo=bool(arguments.mlgo), tuner=bool(arguments.tuner), files_only=True)
    elsewhere_s = _elsewhere_s(time.monotonic() - began, len(set(problems)), aim.mlgo)
    frame = run_tune(
        problems, arguments.budget, names, settings, ProgressBar("s"), stop, aim, elsewhere_s
    )
    if frame.empty and not stop.requested and output_files.requested(arguments):
        raise ValueError(
            f"the budget of {arguments.budget:g} s ended before there was any result, so no file "
            "was written: raise --budget"
        )
    out = None if frame.empty else arguments.out
    if out and stop.requested and output_files.would_lose_rows(out, frame):
        out = None
    write_and_summarise(frame, out)
    if stop.requested:
        print_gain(frame, arguments, with_files=False)
        raise KeyboardInterrupt
    mlgo_file.write(frame, arguments)
    tuner_files.write(frame, arguments, may_be_empty=True)
    print_gain(frame, arguments)


def _elsewhere_s(start_up_s: float, shapes: int, learns: bool) -> float:
    """The time before and after the search. Starting up shows how fast this machine's CPU is."""
    closing = _CLOSING + learns * (_LEARNING + _LEARNING_PER_SHAPE * shapes)
    return start_up_s + closing * min(start_up_s, _SLOWEST_START_UP_S)
