"""Write the generated parts of reference/python.md and reference/command-line.md.

Each page keeps its hand-written introduction, up to the line `MARKER`. The text depends on the
source alone, and not on the version of Python or the width of the terminal.
"""

import argparse
import inspect
import pkgutil
import re
import textwrap
from pathlib import Path

import mali_gemm_lab as lab
from mali_gemm_lab.cli import _parser

REFERENCE = Path(__file__).parents[1] / "reference"
MARKER = "<!-- `make reference` writes the rest of this page. Edit the source, not the text. -->"
WIDTH = 88

# Functions that return an object whose class has no public name, and what the manual calls it.
RETURNED = {
    "lab.config": "config",
    "lab.device": "device",
    "lab.gain": "gain",
    "lab.learn": "trees",
    "lab.formats.read_mlgo": "mlgo_file",
    "lab.plots.heatmap_cells": "cells",
    "mali_gemm_lab.runtime.peaks.measure": "peaks",
}
# The public methods and properties. Plain attributes are described in their class's docstring.
MEMBERS = {
    "lab.Problem": ["flops"],
    "lab.Requant": ["from_scale"],
    "lab.heuristics.Decision": ["quirks"],
    "lab.heuristics.DecisionMap": ["index", "configs", "family", "leaves", "leaf"],
    "lab.heuristics.Heuristic": ["acl", "decide"],
    "lab.widgets.View": ["run", "stop", "wait", "snapshot", "csv", "close"],
    "gain": ["before_us", "after_us", "speedup", "interval", "layers", "by_dtype", "details"],
    "mlgo_file": ["ask"],
    "cells": ["at", "rows_in"],
}
# The classes whose objects users get from a function, and do not make themselves.
NOT_CALLED = {"Decision", "DecisionMap", "Heuristic", "View"}
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Warns|Examples?):\n", re.MULTILINE)


def python_page():
    modules = [name for name in lab.__all__ if inspect.ismodule(getattr(lab, name))]
    groups = {"lab": [name for name in lab.__all__ if name not in modules]}
    groups |= {f"lab.{name}": getattr(lab, name).__all__ for name in modules}
    groups["mali_gemm_lab.runtime.peaks"] = ["measure"]
    first_names = {}
    for module, names in groups.items():
        yield f"## {module}"
        for name in sorted((f"{module}.{name}" for name in names), key=str.lower):
            found = resolve(name)
            yield f"### {name}"
            if first_names.setdefault(found, name) != name:
                yield f"This is another name for `{first_names[found]}`."
                continue
            yield from entry(name, found)
            if name in RETURNED:
                yield f"#### The returned `{RETURNED[name]}`"
                yield from docstring(returned_class(found))
                yield from members(RETURNED[name], returned_class(found), "#####")
            yield from members(name, found, "####")


def resolve(name):
    # The colon makes the last part an attribute, where a module has the same name as a function.
    owner, _, attribute = re.sub(r"^lab\.", "mali_gemm_lab.", name).rpartition(".")
    return pkgutil.resolve_name(f"{owner}:{attribute}")


def returned_class(function):
    annotation = inspect.signature(function).return_annotation
    return inspect.unwrap(function).__globals__.get(annotation, annotation)


def members(owner, cls, level):
    for name in MEMBERS.get(owner, []):
        yield f"{level} {owner.split('.')[-1]}.{name}"
        yield from entry(name, getattr(cls, name))


def entry(name, found):
    is_error = isinstance(found, type) and issubclass(found, Exception)
    if callable(found) and not is_error and name.split(".")[-1] not in NOT_CALLED:
        yield code("python", call(name, found))
    yield from docstring(found)


def call(name, function):
    """The signature without its annotations, which name internal types."""
    parameters = [
        parameter.replace(annotation=parameter.empty, default=shown(parameter.default))
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return wrapped(name + str(inspect.Signature(parameters)).replace("'", '"'))


class Elided:
    def __repr__(self):
        return "..."


def shown(default):
    """A default such as a whole problem is too long to print."""
    return default if default is inspect.Parameter.empty or len(repr(default)) <= 24 else Elided()


def docstring(found):
    """A Google-style docstring as Markdown paragraphs."""
    # Not `inspect.getdoc`, which would inherit text from another package's base class.
    summary, *sections = SECTION.split(inspect.cleandoc(found.__doc__ or ""))
    yield summary.strip()
    for title, text in zip(sections[::2], sections[1::2], strict=True):
        body, *prose = re.split(r"\n+(?=\S)", text, maxsplit=1)
        body = textwrap.dedent(body).strip()
        if title in ("Returns", "Yields"):
            yield f"**{title}:** {one_line(body)}"
        elif title.startswith("Example"):
            yield code("python", body)
        else:
            yield f"**{'Arguments' if title == 'Args' else title}:**"
            items = (item.partition(":") for item in re.split(r"\n+(?=\S)", body))
            yield "\n".join(f"- `{name}`: {one_line(meaning)}" for name, _, meaning in items)
        yield from (paragraphs.strip() for paragraphs in prose)


def command_line_page():
    # argparse has no public way to list a parser's arguments.
    [commands] = [action for action in _parser()._actions if action.dest == "command"]
    for name, parser in commands.choices.items():
        actions = [
            action
            for action in parser._actions
            if action.dest != "help" and action.help != argparse.SUPPRESS
        ]
        yield f"## {name}"
        yield inspect.cleandoc(parser.description)
        yield code("text", wrapped(" ".join([parser.prog, *map(usage, actions)])))
        rows = [f"| `{spelling(action)}` | {meaning(action)} |" for action in actions]
        yield "\n".join(["| Argument | Meaning |", "|---|---|", *rows])
        yield inspect.cleandoc(parser.epilog or "")


def spelling(action):
    value = [] if action.nargs == 0 else [action.metavar or action.dest.upper()]
    return " ".join([*action.option_strings[-1:], *value]) + (" ..." * (action.nargs in ("*", "+")))


def usage(action):
    # A no-break space keeps an option and its value on one line.
    text = spelling(action).replace(" ", "\N{NO-BREAK SPACE}")
    return text if action.required else f"[{text}]"


def meaning(action):
    return one_line((action.help or "") % vars(action)).replace("|", r"\|")


def wrapped(text):
    lines = textwrap.fill(text, WIDTH, subsequent_indent="    ", break_on_hyphens=False)
    return lines.replace("\N{NO-BREAK SPACE}", " ")


def one_line(text):
    return " ".join(text.split())


def code(language, text):
    return f"```{language}\n{text}\n```"


PAGES = {REFERENCE / "python.md": python_page, REFERENCE / "command-line.md": command_line_page}


def current_text(path):
    """What the page should hold."""
    introduction = path.read_text(encoding="utf-8").partition(MARKER)[0]
    return "\n\n".join([introduction + MARKER, *filter(None, PAGES[path]())]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(current_text(page), encoding="utf-8")
