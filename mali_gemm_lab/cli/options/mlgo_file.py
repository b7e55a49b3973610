"""The option that learns trees from results and writes them as an MLGO file."""

from __future__ import annotations

import warnings
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families import with_traits

if TYPE_CHECKING:
    import pandas as pd

    from mali_gemm_lab.heuristics import Heuristic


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


def families_to_search(arguments: Namespace, problems: list[Problem]) -> list[str] | None:
    """By default, a search for an MLGO file covers only the families that the file can choose."""
    if arguments.family or arguments.mlgo is None or any(p.op != "gemm" for p in problems):
        return arguments.family or None
    return [f.family for f in with_traits(in_mlgo=True) if any(map(f.suits, problems))]


def foreseen(frame: pd.DataFrame, arguments: Namespace) -> Heuristic | None:
    """The file that `write` would make of these results, as ACL would load it."""
    from mali_gemm_lab.formats.mlgo.reader import parse_mlgo

    if arguments.mlgo is None:
        return None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # `write` gives them
        learned = lab.learn(frame, arguments.target, release=arguments.release)
        return parse_mlgo(lab.formats.mlgo_text(learned, arguments.target))


def write(frame: pd.DataFrame, arguments: Namespace) -> None:
    if arguments.mlgo is None:
        return
    if not arguments.target and not frame["target"].any():
        raise ValueError("these results name no Mali: give --mlgo a --target, such as g610")
    learned = lab.learn(frame, arguments.target, release=arguments.release)
    print(learned)
    lab.formats.write_mlgo(learned, arguments.mlgo, arguments.target)
