"""The options of the commands that measure."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mali_gemm_lab.cli.options import rules, workload

_KEYWORDS = (
    *("target", "release", "device", "store", "timeout_s"),
    *("scheduler", "samples", "remeasure", "cold"),
)


def add_arguments(parser: ArgumentParser) -> None:
    rules.add_arguments(parser)
    workload.add_fast_math(parser)
    add_device(parser)
    parser.add_argument(
        "--samples", type=int, help="how many launches to time (default: until the time settles)"
    )
    parser.add_argument("--store", help="the SQLite file that keeps each result as it arrives")
    parser.add_argument(
        "--remeasure", action="store_true", help="measure again what the store already has"
    )
    parser.add_argument("--cold", action="store_true", help="flush the caches before each launch")
    parser.add_argument(
        "--timeout",
        dest="timeout_s",
        type=float,
        metavar="SECONDS",
        help="the time limit for checking and timing one config on one shape",
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="measure on this Dask cluster")
    parser.add_argument("--out", metavar="CSV", help="write every result to this file")


def add_device(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        help="part of the name of an OpenCL device or its platform, or the address of a phone or a "
        "board: adb://, adb://SERIAL or ssh://user@host",
    )


def keywords(arguments: Namespace) -> dict[str, Any]:
    """Those that `lab.sweep` and `lab.tune` take."""
    return {name: getattr(arguments, name) for name in _KEYWORDS}
