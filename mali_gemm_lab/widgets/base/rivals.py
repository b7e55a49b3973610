"""What views of many shapes share: the configs that race ACL's choice, and the result in words."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets
import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.sweeps.tune.candidates import as_searched, family_of
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.pickers import RulesPicker, dropdown
from mali_gemm_lab.widgets.controls.source_picker import (
    DeviceSource,
    Question,
    Recording,
    Source,
    SourcePicker,
)
from mali_gemm_lab.widgets.panes import details
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

Configs = Config | str | Iterable[Config | str] | None
Show = Callable[[pd.DataFrame, pd.DataFrame, list[str]], object]

QUICK, GIVEN = "4 block sizes", "the configs given"
_SAMPLES = {f"those, and {count} of each family": count for count in (8, 48)}


def rivals(problems: Sequence[Problem], per_family: int = 0) -> list[Config]:
    """A few usual blocks, and a sample of each family's space that holds every smaller sample."""
    suited = [family_of(item) for item in as_searched(None, problems)]
    configs = []
    for family in suited:
        if family.general_purpose:
            configs += families.space(family, m0=[4, 8], n0=[4, 16], k0=4)
    for family in suited if per_family else ():
        space = list(family.search_space())
        random.Random(0).shuffle(space)
        configs += space[:per_family]
    return list(dict.fromkeys(configs))


class Contest(View):
    """A view of ACL's choice against the best on many shapes. `layers` is their `layer_gains`."""

    def __init__(
        self,
        name: str,
        pane: FigurePane,
        source: SourcePicker,
        configs: Configs,
        target: str | None,
        release: str,
    ) -> None:
        super().__init__(name, pane)
        self.source = source
        self._given = None if configs is None else families.as_configs(configs)
        self.rules = RulesPicker(target, release)
        self.rivals = dropdown("Rivals", [GIVEN] * (configs is not None) + [QUICK, *_SAMPLES])
        self.details = ipywidgets.HTML().add_class("mgl-details")
        self.watch(self.rules, self.rivals)

    def follow_source(self) -> None:
        """Start work. Call it once the view is arranged."""
        self.source.observe(self._source_chosen, "value")
        self._source_chosen()

    def _source_chosen(self, _change: Any = None) -> None:
        source = self.source.value
        with self.changing():
            self.rivals.disabled = isinstance(source, Recording)  # all that it has take part
            if isinstance(source, DeviceSource):
                self.rules.adopt(source.info)

    def chosen_source(self, work: Work) -> Source:
        self.details.value = ""
        if self.source.value is None:
            self.bar.tell("Looking for devices…")
        return self.source.source(work)

    def contest(
        self,
        work: Work,
        source: Source,
        problems: Sequence[Problem],
        show: Show,
        also: Iterable[Config] = (),
        remark: str = "",
    ) -> pd.DataFrame:
        """Give `show` ever more rows, their `layer_gains`, and Python that goes from `problems`
        to `frame`. On a device, shapes that are not yet measured have their place in the gains."""
        choices = Question(problems, [], *self.rules.value)
        if isinstance(source, Recording):
            frame = source.known(Question(problems, None, *self.rules.value))  # type: ignore[arg-type]
            lacks = source.lacks(choices, frame)
            if frame.empty:
                raise ValueError(f"{lacks} Choose another recording, or a device.")
            code = [f"frame = {source.call(choices, 'problems', 'None')}"]
            show(frame, gain_series.one_device(frame, None, None), code)
            self.note(f"{remark} {lacks}".strip())
            self.bar.tell(f"{len(frame):,} recorded points", 1)
            return frame
        level = self.rivals.value
        configs = self._given if level == GIVEN else rivals(problems, _SAMPLES.get(level, 0))
        question = Question(
            problems, list(dict.fromkeys([*(configs or ()), *also])), *self.rules.value
        )
        listed = "".join(f"    {str(config)!r},\n" for config in question.configs)
        code = [
            f"configs = [\n{listed}]",
            f"frame = {source.call(question, 'problems', 'configs')}",
        ]
        return self.sweep(
            work, source, question, lambda rows: show(rows, every_gain(source, choices, rows), code)
        )

    def describe(self, layer: pd.Series) -> None:
        """Below the picture, all that is known of one shape's choice and bests."""
        frame, source = self.frame, self.source.value
        if frame.empty:
            return
        fields = list(PROBLEM_FIELDS)
        rows = frame[(frame[fields] == layer[fields]).all(axis=1)]
        device = source.info if isinstance(source, DeviceSource) else None
        shape = "×".join(str(layer[size]) for size in "mnk")
        html = markup.paragraph(f"{layer['name']} {shape}: {details.gap(rows)}".strip(), "result")
        for text in dict.fromkeys(layer[["heuristic_config", "best_acl_config", "best_config"]]):
            for _, row in rows[rows["config"] == text].iterrows():
                html += details.row_details(row, device)
        self.details.value = html if len(rows) else markup.paragraph(f"{shape} is not measured.")


def every_gain(source: DeviceSource, question: Question, frame: pd.DataFrame) -> pd.DataFrame:
    """The frame's `layer_gains`, in which a problem that is not yet measured has a row too."""
    # Any config will do: it gives a place to a problem for which ACL has no choice.
    listed = replace(question, configs=[families.config(families.usual_family())])
    return gain_series.one_device(source.with_unmeasured(listed, frame), None, None)


def stand_ins(frame: pd.DataFrame) -> str:
    """A sentence to follow a gain, if ACL's choice was emulated."""
    cells = frame.loc[frame["acl_choice"] & (frame["status"] == "ok"), "emulated"].unique()
    names = ", ".join(emulated_in(cells))
    return names and f" Some of ACL's choices ran on stand-ins ({names}), which may slow them."


def problems_call(problems: Sequence[Problem]) -> str:
    return "problems = [\n" + "".join(f"    {calls.problem_call(p)},\n" for p in problems) + "]"
