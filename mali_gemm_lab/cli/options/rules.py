"""The options that say whose rules apply: the target, the release of ACL and the device's facts."""

from argparse import ArgumentParser, Namespace
from typing import Any

from mali_gemm_lab.cli.options.assignments import add_assignments, assignments
from mali_gemm_lab.families import parse_value
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, RELEASE_NAMES

_TARGET = "the Mali whose rules apply, such as g610 or 'Mali-G610 r0p0'"
_RELEASE = f"the release of ACL: one of {', '.join(RELEASE_NAMES)}"


def add_arguments(parser: ArgumentParser, required: bool = False) -> None:
    parser.add_argument("--target", required=required, help=_TARGET)
    add_release(parser)


def add_release(parser: ArgumentParser) -> None:
    meaning = f"{_RELEASE} (default: {DEFAULT_RELEASE})"
    parser.add_argument("--release", default=DEFAULT_RELEASE, help=meaning)


def add_results(parser: ArgumentParser) -> None:
    """Files of results, which bring their own target and release."""
    parser.add_argument("results", nargs="+", metavar="RESULTS", help="stores or CSVs of results")
    for option, meaning in (("--target", _TARGET), ("--release", _RELEASE)):
        parser.add_argument(option, help=f"{meaning} (default: that of the results)")


def add_facts(parser: ArgumentParser) -> None:
    meaning = "a way in which your device differs from the usual one, such as image2d=0"
    add_assignments(parser, "--fact", "NAME=VALUE", meaning)


def facts(arguments: Namespace) -> dict[str, Any]:
    texts = assignments("--fact", arguments.fact, "image2d=0")
    if reserved := texts.keys() & {"path", "problem", "target", "release", "heuristic"}:
        raise ValueError(f"{reserved.pop()} is not a fact about the device: leave it out of --fact")
    return {name: parse_value(text) for name, text in texts.items()}
