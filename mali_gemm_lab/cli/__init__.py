"""The `mali-gemm-lab` command."""

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from mali_gemm_lab.core.errors import NoDevice

_NAMES = "open setup doctor explain shapes sweep tune stats export verify report compare merge"
COMMANDS = {name: import_module(f"{__name__}.commands.{name}") for name in _NAMES.split()}
_STORING = ("sweep", "tune")
USERS_MISTAKE = 2
INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mali-gemm-lab",
        description="See what Arm Compute Library picks for a matrix product, and how good it is.",
    )
    parser.add_argument("--version", action="version", version=version("mali_gemm_lab"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        # An abbreviation that works today would break when a later release adds an option.
        module.add_arguments(
            commands.add_parser(
                name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
            )
        )
    return parser


def _plain_warning(message: object, *where: object, **source: object) -> str:
    return f"mali-gemm-lab: warning: {message}\n"


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Layers' names, paths and drivers' messages may hold anything, whatever the locale.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = _parser().parse_args(argv)
    warnings.formatwarning = _plain_warning
    try:
        status = COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ValueError, NoDevice, OSError) as error:
        print(f"mali-gemm-lab: {error}", file=sys.stderr)
        return USERS_MISTAKE
    except KeyboardInterrupt:
        kept = "; results so far are in the store" if arguments.command in _STORING else ""
        print(f"mali-gemm-lab: interrupted{kept}", file=sys.stderr)
        return INTERRUPTED
    return status or 0
