"""Why a user's kernels failed, with a caret under each compiler error."""

import re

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


def faults_html(frame: pd.DataFrame, configs: list[Config]) -> str:
    """Configs that fail in the same way are reported together."""
    sources = {str(c): c.source for c in configs if isinstance(c, CustomConfig)}
    groups: dict[tuple[str, object], list[tuple[str, str]]] = {}
    for row in frame[frame["status"] != "ok"].itertuples():
        errors = compiler_errors(row.reason, sources[row.config]) if row.config in sources else []
        cause = row.reason if row.status == "refused" else tuple(errors)
        groups.setdefault((row.status, cause), []).append((row.config, row.reason))
    page = ""
    for (status, cause), [(config, reason), *others] in list(groups.items())[:_MOST_LISTED]:
        who = config + (f" and {len(others)} more" if others else "")
        page += html.paragraph(f"{who} {_FAULTS[status]}.", "error")
        if cause and isinstance(cause, tuple):
            for line, words, excerpt in cause[:_MOST_LISTED]:
                page += html.paragraph(f"Line {line}: {words}", "heading") + html.preformatted(
                    excerpt
                )
            page += html.folded("The compiler's whole log", html.preformatted(reason))
        else:
            page += html.paragraph(reason, "text")
    if len(groups) > _MOST_LISTED:
        page += html.paragraph("The exported CSV has the other faults, under status and reason.")
    return page
