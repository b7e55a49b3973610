"""The commands and names in the README and the manual exist. Nothing here runs them."""

import argparse
import pkgutil
import re
import shlex
from pathlib import Path

import pytest

from mali_gemm_lab.cli import _parser

CHECKOUT = Path(__file__).parents[2]
PAGES = sorted(
    str(path.relative_to(CHECKOUT))
    for pattern in ("README.md", "docs/**/*.md", "data/**/README.md")
    for path in CHECKOUT.glob(pattern)
)
COMMAND_LINE = re.compile(r"^[ \t]*(?:\$ )?(?:\w+=\S+ )*[\w./]*mali-gemm-lab (.+)", re.MULTILINE)
COMMAND_IN_PROSE = re.compile(r"`mali-gemm-lab\s([^`]+)`")
# A synopsis has a part in brackets, or COMMAND in place of a command's name.
SYNOPSIS = re.compile(r" \[|^COMMAND")


def text_of(page):
    return (CHECKOUT / page).read_text(encoding="utf-8").replace("\\\n", " ")


def complaint(command, whole):
    """Why the parser refuses the command, or None. Prose may leave out required arguments."""
    words = shlex.split(re.split(r" [|>&]", command)[0], comments=True)
    try:
        _parser().parse_args(words)
    except SystemExit:
        return None  # --help or --version
    except argparse.ArgumentTypeError as error:
        return (
            str(error) if whole or not re.search("are required|expected one", str(error)) else None
        )
    return None


@pytest.fixture
def raising_parser(monkeypatch):
    def error(parser, message):
        raise argparse.ArgumentTypeError(message)

    monkeypatch.setattr(argparse.ArgumentParser, "error", error)


@pytest.mark.usefixtures("raising_parser")
@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses(page):
    complaints = {
        command: complaint(command, whole=pattern is COMMAND_LINE)
        for pattern in (COMMAND_LINE, COMMAND_IN_PROSE)
        for command in pattern.findall(text_of(page))
        if not SYNOPSIS.search(command)
    }
    assert {command: reason for command, reason in complaints.items() if reason} == {}


@pytest.mark.parametrize("page", PAGES)
def test_every_python_name_exists(page):
    missing = []
    for name in set(re.findall(r"(?<![\w./-])(?:mali_gemm_)?lab((?:\.\w+)+)", text_of(page))):
        try:
            pkgutil.resolve_name(f"mali_gemm_lab{name}")
        except AttributeError:
            missing.append(f"lab{name}")
    assert missing == []


def test_the_readme_links_to_files_that_exist():
    """MkDocs checks the manual's own links, but does not see the README."""
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", text_of("README.md"))
    assert targets
    assert [target for target in targets if not (CHECKOUT / target).exists()] == []
