"""Measure configs on shapes, with ACL's choice beside them."""

from argparse import ArgumentParser, Namespace

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.cli import measuring, options
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.families.support.registry import parse_value


def add_arguments(parser: ArgumentParser) -> None:
    options.add_shapes(parser)
    parser.add_argument(
        "--family", action="append", default=[], help=", ".join(families.all_families())
    )
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help="a parameter's values, as m0=1,2,4; with none, the family's own search space",
    )
    parser.add_argument(
        "--config", action="append", default=[], help="one config, as 'native(m0=4,n0=4,k0=4)'"
    )
    measuring.add_arguments(parser)


def _configs(arguments: Namespace) -> list[Config]:
    texts = options.assignments("--set", arguments.set, "m0=1,2,4")
    if not arguments.family and (texts or not (arguments.config or arguments.target)):
        raise ValueError("say what to measure: give --family, such as reshaped_only_rhs")
    values = {name.lower(): list(map(parse_value, text.split(","))) for name, text in texts.items()}
    spaces = [config for name in arguments.family for config in lab.space(name, **values)]
    return spaces + [lab.config(text) for text in arguments.config]


def run(arguments: Namespace) -> None:
    problems, configs = options.problems(arguments), _configs(arguments)
    frame = lab.sweep(problems, configs, **measuring.keywords(arguments))
    measuring.finish(frame, arguments)
