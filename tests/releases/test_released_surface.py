"""A program written against a release keeps working. Each JSON file here lists one release's names.

In a signature, `x=` has a default, `*x` is a keyword only, and `...x` and `**x` take any number.
"""

import inspect
import json
import pkgutil
import re
from inspect import Parameter
from pathlib import Path

import pytest

from mali_gemm_lab.cli import main

RELEASES = [json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.json"))]
NAMES = [item for release in RELEASES for item in release["python"].items()]
COMMANDS = [item for release in RELEASES for item in release["commands"].items()]


def name_of(word):
    return word.strip("*.=")


@pytest.mark.parametrize(("name", "released"), NAMES, ids=[name for name, _ in NAMES])
def test_a_released_call_still_binds(name, released):
    found = pkgutil.resolve_name(name)
    if inspect.ismodule(found) or (not released and isinstance(found, type)):
        return
    signature = inspect.signature(found)
    named = [word for word in released if not word.startswith(("**", "..."))]
    positional = [name_of(word) for word in named if not word.startswith("*")]

    assert list(signature.parameters)[: len(positional)] == positional
    signature.bind(*positional, **{name_of(w): 0 for w in named if w.startswith("*")})
    required = [name_of(word) for word in named if not word.endswith("=")]
    signature.bind(*(word for word in required if word in positional))
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    for prefix, kind in (("**", Parameter.VAR_KEYWORD), ("...", Parameter.VAR_POSITIONAL)):
        assert kind in kinds or not any(word.startswith(prefix) for word in released)


@pytest.mark.parametrize(("command", "flags"), COMMANDS, ids=[name for name, _ in COMMANDS])
def test_a_released_command_keeps_its_flags(command, flags, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    listed = re.findall(r"^  (?:-\w, )?(--[\w-]+)", capsys.readouterr().out, re.MULTILINE)
    assert set(flags) <= set(listed)


def test_the_released_path_to_the_peaks_imports_in_every_form():
    import mali_gemm_lab.runtime.peaks
    from mali_gemm_lab.runtime.peaks import measure

    from mali_gemm_lab.runtime import peaks

    assert mali_gemm_lab.runtime.peaks.measure is peaks.measure is measure
