"""The options that write a CLTuner file and gemm_tuner's CSVs."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab

if TYPE_CHECKING:
    import pandas as pd


def add_tuner(parser: ArgumentParser) -> None:
    parser.add_argument("--tuner", metavar="FILE", help="write the local sizes as a CLTuner file")
    parser.add_argument(
        "--compute-units",
        type=int,
        metavar="N",
        help="for --tuner: how many compute units the Mali has, such as 4 on an RK3588",
    )
    parser.add_argument(
        "--tuner-base",
        metavar="FILE",
        help="for --tuner: the file that ACL saved for this model, whose ids and rows are kept",
    )


def add_gemm_tuner(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--gemm-tuner", metavar="FOLDER", help="write the finalists as CSVs for ACL's gemm_tuner"
    )


def check(arguments: Namespace) -> None:
    if not arguments.tuner and (arguments.compute_units is not None or arguments.tuner_base):
        raise ValueError("--compute-units and --tuner-base need a file to write: add --tuner")


def prepare(arguments: Namespace) -> None:
    """For a command that measures: settle the base and the compute units before it starts."""
    from mali_gemm_lab.core.paths import as_path
    from mali_gemm_lab.formats.cltuner.reader import is_tuner_file, read_tuner_rows
    from mali_gemm_lab.formats.cltuner.writer import compute_units_for

    check(arguments)
    if not arguments.tuner:
        return
    if not arguments.tuner_base and is_tuner_file(as_path(arguments.shapes)):
        arguments.tuner_base = arguments.shapes
    base = read_tuner_rows(as_path(arguments.tuner_base)) if arguments.tuner_base else []
    if not arguments.scheduler and (arguments.compute_units is None or not arguments.target):
        info = lab.device(arguments.device).info
        if not (info.is_mali or arguments.target):
            raise ValueError(f"{info.name} is not a Mali: give --tuner a --target, such as g610")
        if info.is_mali and arguments.compute_units is None:
            arguments.compute_units = info.compute_units
    arguments.compute_units = compute_units_for("", arguments.compute_units, base)


def write(frame: pd.DataFrame, arguments: Namespace, may_be_empty: bool = False) -> None:
    """Call this once any MLGO file is written."""
    from mali_gemm_lab.formats.cltuner.writer import NothingTuned, write_untuned

    target, release = arguments.target, arguments.release
    # What ACL will run follows from the file as written, not from the trees behind it.
    heuristic = lab.formats.read_mlgo(arguments.mlgo) if arguments.mlgo else None
    if folder := getattr(arguments, "gemm_tuner", None):
        lab.formats.write_gemm_tuner(frame, folder, target, heuristic, release=release)
    if not arguments.tuner:
        return
    try:
        lab.formats.write_tuner(
            frame, arguments.tuner, target, heuristic, release=release,
            compute_units=arguments.compute_units, base=arguments.tuner_base,
        )  # fmt: skip
    except NothingTuned as error:
        if not may_be_empty:
            raise
        # An older file of that name would not belong with the MLGO file that was just written.
        write_untuned(arguments.tuner, arguments.tuner_base)
        warnings.warn(f"{arguments.tuner} has no row of this search: {error}", stacklevel=1)
