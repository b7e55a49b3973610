"""The option that learns trees from results and writes them as an MLGO file."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--mlgo", metavar="FILE", help="write an MLGO file that makes ACL choose the winners"
    )


def check(arguments: Namespace) -> None:
    from mali_gemm_lab.formats.mlgo.writer import checked_path

    if arguments.mlgo is not None:
        checked_path(arguments.mlgo)


def prepare(arguments: Namespace) -> None:
    """For a command that measures: make sure of the file and the target before it starts."""
    check(arguments)
    if arguments.mlgo is None or arguments.target:
        return
    if arguments.scheduler or not lab.device(arguments.device).info.is_mali:
        raise ValueError("an MLGO file is for one Mali: give --mlgo a --target, such as g610")


def write(frame: pd.DataFrame, arguments: Namespace) -> None:
    if arguments.mlgo is None:
        return
    if not arguments.target and not frame["target"].any():
        raise ValueError("these results name no Mali: give --mlgo a --target, such as g610")
    learned = lab.learn(frame, arguments.target, release=arguments.release)
    print(learned)
    lab.formats.write_mlgo(learned, arguments.mlgo, arguments.target)
