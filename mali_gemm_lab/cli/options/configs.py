"""The options that choose configs, and the shapes that those can run."""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.cli.options import workload
from mali_gemm_lab.cli.options.assignments import add_assignments, assignments
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem, as_dtype
from mali_gemm_lab.families import parse_value
from mali_gemm_lab.families.launches.own_layer import leaves_to_the_lab

_USUAL_BLOCKS: dict[str, Sequence[object]] = {
    "m0": [1, 2, 4, 8],
    "n0": [2, 4, 8, 16],
    "k0": [1, 2, 4, 8],
}


def add_arguments(parser: ArgumentParser) -> None:
    example = families.config(families.usual_family(), m0=4, n0=4, k0=4)
    add_families(parser, "a kernel family to run")
    meaning = "the values of one parameter, such as m0=1,2,4 (default: the family's search space)"
    add_assignments(parser, "--set", "NAME=VALUES", meaning)
    parser.add_argument(
        "--config", action="append", default=[], help=f"one config to run, such as '{example}'"
    )
    add_source(parser)


def add_own_search(parser: ArgumentParser) -> None:
    add_source(parser)
    meaning = "the values to search for one parameter of --source (default: usual m0, n0 and k0)"
    add_assignments(parser, "--set", "NAME=VALUES", meaning)


def add_source(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--source", metavar="FILE.cl", help="your own kernel, as a family named after the file"
    )
    parser.add_argument("--kernel", help="the function to run in --source (default: gemm)")


def add_families(parser: ArgumentParser, meaning: str) -> None:
    names = ", ".join(families.all_families())
    parser.add_argument("--family", action="append", default=[], help=f"{meaning}: {names}")


def own_family(arguments: Namespace) -> list[str]:
    """Registers the family of --source, and gives its name."""
    if arguments.source is None:
        if arguments.kernel:
            raise ValueError("--kernel names a function of your own source: give --source too")
        return []
    path = Path(arguments.source).expanduser()
    # Only comments can hold anything but ASCII, so a byte that is not UTF-8 does no harm.
    source = path.read_text(encoding="utf-8-sig", errors="replace")
    name = re.sub(r"\W|^(?=\d)", "_", path.stem, flags=re.ASCII)
    return [lab.custom_family(name, source, arguments.kernel or "gemm").family]


def _set_values(arguments: Namespace) -> dict[str, Sequence[object]]:
    texts = assignments("--set", arguments.set, "m0=1,2,4")
    return {name.lower(): list(map(parse_value, text.split(","))) for name, text in texts.items()}


def own_candidates(arguments: Namespace) -> list[Config]:
    """What `tune` searches of --source. Block sizes that it uses get usual values, unless set."""
    values = _set_values(arguments)
    if not (own := own_family(arguments)):
        if values:
            raise ValueError(
                "--set gives values to your own kernel's parameters: give --source too"
            )
        return []
    source = getattr(families.family_named(own[0]), "source", "")
    usual = {k: v for k, v in _USUAL_BLOCKS.items() if leaves_to_the_lab(source, k.upper())}
    return lab.space(own[0], **usual | values)


def for_the_rest(searched: Sequence[Config], problems: Sequence[Problem]) -> list[str]:
    """The usual families of the problems that a user's own kernel cannot run."""
    rest = [p for p in problems if searched and not searched[0].suits(p)]
    if len(rest) == len(problems):
        return []  # the search says why
    return list(dict.fromkeys(families.usual_family(p.dtype, p.op).family for p in rest))


def _configs(arguments: Namespace) -> list[Config]:
    values = _set_values(arguments)
    own = own_family(arguments)
    names = arguments.family + (own if values or not arguments.config else [])
    if not names and (values or not (arguments.config or arguments.target)):
        dtype = as_dtype((arguments.dtype or "f32").split(",")[0])
        usual = families.usual_family(dtype).family
        raise ValueError(f"say what to measure: give --family, such as {usual}")
    spaces = [config for name in names for config in lab.space(name, **values)]
    return spaces + [lab.config(text) for text in arguments.config]


def points(arguments: Namespace, lowering: bool = True) -> tuple[list[Problem], list[Config]]:
    configs = _configs(arguments)
    if arguments.op is None and {config.op for config in configs} == {"matmul"}:
        arguments.op = "matmul"
    problems = workload.problems(arguments, lowering)
    if configs and not any(c.suits(p) for c in configs for p in dict.fromkeys(problems)):
        first = configs[0]
        raise ValueError(
            f"{first.family} runs none of these shapes, such as {problems[0]}: "
            f"use another family, or --op {first.op} --dtype {first.dtypes[0]}"
        )
    return problems, configs
