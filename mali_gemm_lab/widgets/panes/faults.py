"""Why a user's kernels failed, with a caret under each compiler error."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.plots import html

# Compilers differ on whether "error:" comes before the place or after it.
_PLACE = re.compile(r":(\d+):(\d+)(?: <[^>]*>)?: (?:(?:fatal )?error: )?(.+)")
_MOST_LISTED = 5
_FAULTS = {
    "build_failed": "did not compile",
    "wrong": "gave a wrong answer, so there is no time",
    "crashed": "crashed the driver, as an index out of bounds can",
    "timeout": "ran out of time",
    "refused": "cannot run here",
}


def compiler_errors(log: str, source: str) -> list[tuple[int, str, str]]:
    """Each error's line number and words, and that line with a caret under the place."""
    lines, errors = source.split("\n"), {}
    for entry in log.splitlines():
        found = _PLACE.search(entry) if "error:" in entry else None
        if found and 1 <= (number := int(found[1])) <= len(lines):
            caret = re.sub(r"\S", " ", lines[number - 1][: int(found[2]) - 1]) + "^"
            errors[number, found[3]] = f"{lines[number - 1]}\n{caret}"
    return [(*error, excerpt) for error, excerpt in errors.items()]


def errors_by_line(frame: pd.DataFrame, family: type[CustomConfig]) -> dict[str, str]:
    """The compiler's first message on each line of this family's source."""
    failed = frame[(frame["status"] == "build_failed") & (frame["family"] == family.family)]
    found = [error for log in failed["reason"] for error in compiler_errors(log, family.source)]
    return {str(line): words for line, words, _ in reversed(found)}


class _Fault(NamedTuple):
    what: str  # which configs failed, and how
    errors: list[tuple[int, str, str]]
    reason: str


def _faults(frame: pd.DataFrame, configs: list[Config]) -> Iterator[_Fault]:
    """Configs that fail in the same way are reported together."""
    sources = {str(c): c.source for c in configs if isinstance(c, CustomConfig)}
    groups: dict[tuple[str, object], list[tuple[str, str]]] = {}
    for row in frame[frame["status"] != "ok"].itertuples():
        errors = compiler_errors(row.reason, sources[row.config]) if row.config in sources else []
        cause = row.reason if row.status == "refused" else tuple(errors)
        groups.setdefault((row.status, cause), []).append((row.config, row.reason))
    for (status, cause), [(config, reason), *others] in groups.items():
        who = config + (f" and {len(others)} more" if others else "")
        errors = list(cause) if isinstance(cause, tuple) else []
        yield _Fault(f"{who} {_FAULTS[status]}.", errors, reason)


def first_fault(frame: pd.DataFrame, configs: list[Config]) -> str:
    """A headline for when none of `configs` has a time. It is empty if none has failed."""
    fault = next(_faults(frame[frame["config"].isin(map(str, configs))], configs), None)
    if fault is None:
        return ""
    return fault.what + "".join(f" Line {line}: {words}" for line, words, _ in fault.errors[:1])


def faults_html(frame: pd.DataFrame, configs: list[Config]) -> str:
    page, faults = "", list(_faults(frame, configs))
    for what, errors, reason in faults[:_MOST_LISTED]:
        page += html.paragraph(what, "error")
        if errors:
            for line, words, excerpt in errors[:_MOST_LISTED]:
                page += html.paragraph(f"Line {line}: {words}", "heading") + html.preformatted(
                    excerpt
                )
            page += html.folded("The compiler's whole log", html.preformatted(reason))
        else:
            page += html.paragraph(reason, "text")
    if len(faults) > _MOST_LISTED:
        page += html.paragraph("The exported CSV has the other faults, under status and reason.")
    return page
