"""The Race view: the user's own kernel against ACL's choice, and its faults in words."""

import re
from collections.abc import Iterable
from dataclasses import replace

import ipywidgets
import pandas as pd
from matplotlib.figure import Figure

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.plots.race import race as draw_race
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.pickers import RulesPicker, ShapePicker, type_picker
from mali_gemm_lab.widgets.controls.source_picker import (
    DeviceSource,
    Question,
    Recording,
    SourcePicker,
)
from mali_gemm_lab.widgets.panes import details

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


def race(
    problem: Problem,
    configs: Config | str | Iterable[Config | str],
    *,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    device: str | None = None,
    store: StoreChoice = None,
) -> View:
    """Check and time `configs`, such as those of a `lab.custom_family`, against ACL's choice.

    `target` defaults to the device's own on a Mali, and to g610 elsewhere.
    """
    [problem], listed = as_problems([problem]), families.as_configs(configs)
    if not listed:
        raise ValueError("no configs were given: use lab.space(family, ...)")
    return Race(problem, listed, target, release, device, store)


class Race(View):
    def __init__(
        self,
        problem: Problem,
        configs: list[Config],
        target: str | None,
        release: str,
        device: str | None,
        store: StoreChoice,
    ) -> None:
        super().__init__("race")
        self.configs = configs
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype)
        self.rules = RulesPicker(target, release)
        self.source = SourcePicker(device, store)
        self.faults = ipywidgets.HTML().add_class("mgl-details")
        self.arrange(
            ["Shape", self.shape, self.dtype, "Device and rules", self.source, self.rules],
            below=[self.faults],
        )
        self.watch(self.shape, self.dtype, self.rules, self.source)
        self.refresh()

    def update(self, work: Work) -> None:
        if self.source.value is None:
            self.bar.tell("Looking for devices…")
        source = self.source.source(work)
        if isinstance(source, DeviceSource):
            self.rules.adopt(source.info)
        problem = replace(self.shape.value, dtype=self.dtype.value)
        if isinstance(source, Recording):
            problem = source.nearest(problem)
        question = Question([problem], self.configs, *self.rules.value)
        code = calls.script(
            *calls.definitions(self.configs),
            f"problem = {calls.problem_call(problem)}",
            f"configs = {[str(config) for config in self.configs]}",
            f"frame = {source.call(question, 'problem', 'configs')}",
            "lab.plots.race(frame)",
        )

        def show(frame: pd.DataFrame) -> None:
            def paint(figure: Figure) -> None:
                ax = draw_race(frame, figure.subplots())
                figure.set_figheight(2 + 0.3 * len(ax.get_yticks()))

            if frame.empty:
                self.clear()
                return
            entrants = frame["config"].isin(map(str, self.configs)) & (frame["status"] == "ok")
            self.publish(frame, code, paint, details.gap(frame) if entrants.any() else "")
            self.faults.value = _faults(frame, self.configs)

        frame = self.sweep(work, source, question, show)
        if isinstance(source, Recording):
            self.note(
                f"Your own kernel needs a device. This is the nearest recorded shape, {problem}. "
                + source.lacks(question, frame)
            )

    def clear(self) -> None:
        super().clear()
        self.faults.value = ""


def compiler_errors(log: str, source: str) -> list[tuple[str, str]]:
    """Each error in words, with its line of `source` and a caret under the place."""
    lines, errors = source.split("\n"), {}
    for entry in log.splitlines():
        found = _PLACE.search(entry) if "error:" in entry else None
        if found and 1 <= (number := int(found[1])) <= len(lines):
            caret = re.sub(r"\S", " ", lines[number - 1][: int(found[2]) - 1]) + "^"
            errors[f"Line {number}: {found[3]}"] = f"{lines[number - 1]}\n{caret}"
    return list(errors.items())


def _faults(frame: pd.DataFrame, configs: list[Config]) -> str:
    """Configs that fail in the same way are reported together."""
    sources = {str(c): c.source for c in configs if isinstance(c, CustomConfig)}
    groups: dict[tuple[str, object], list[tuple[str, str]]] = {}
    for row in frame[frame["status"] != "ok"].itertuples():
        errors = compiler_errors(row.reason, sources[row.config]) if row.config in sources else []
        cause = row.reason if row.status == "refused" else tuple(errors)
        groups.setdefault((row.status, cause), []).append((row.config, row.reason))
    html = ""
    for (status, cause), [(config, reason), *others] in list(groups.items())[:_MOST_LISTED]:
        who = config + (f" and {len(others)} more" if others else "")
        html += markup.paragraph(f"{who} {_FAULTS[status]}.", "error")
        if cause and isinstance(cause, tuple):
            for words, excerpt in cause[:_MOST_LISTED]:
                html += markup.paragraph(words, "heading") + markup.preformatted(excerpt)
            html += markup.folded("The compiler's whole log", markup.preformatted(reason))
        else:
            html += markup.preformatted(reason)
    if len(groups) > _MOST_LISTED:
        html += markup.paragraph("The frame's status and reason columns have the other faults.")
    return html
