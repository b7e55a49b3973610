"""The `mali-gemm-lab` command. Each module in COMMANDS has `add_arguments` and `run`."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version

from mali_gemm_lab.cli import (
    doctor,
    explain,
    export,
    merge,
    notebooks,
    report,
    setup,
    shapes,
    stats,
    sweep,
    tune,
    verify,
)
from mali_gemm_lab.core.errors import NoDevice

COMMANDS = {
    "open": notebooks,
    "setup": setup,
    "doctor": doctor,
    "explain": explain,
    "shapes": shapes,
    "sweep": sweep,
    "tune": tune,
    "stats": stats,
    "export": export,
    "verify": verify,
    "report": report,
    "merge": merge,
}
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
