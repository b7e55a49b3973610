"""The second view of notebook 5-inside-a-kernel: the user's own kernel against ACL's choice."""

from collections.abc import Iterable
from dataclasses import replace

import ipywidgets
import pandas as pd
from matplotlib.figure import Figure

from mali_gemm_lab import families, plots
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import DTYPES, Problem, as_problems
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import html, summaries
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.source_view import SourceView
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.kernel_editor import KernelEditor
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker, type_picker
from mali_gemm_lab.widgets.controls.source_picker import SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.panes.faults import errors_by_line, faults_html, first_fault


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

    Your own kernel gets an editor. `target` defaults to the device's own on a Mali, and to g610
    elsewhere.
    """
    [problem], listed = as_problems([problem]), families.as_configs(configs)
    if not listed:
        raise ValueError("no configs were given: use lab.space(family, ...)")
    return RaceView(problem, listed, TargetPicker(target, release), SourcePicker(device, store))


class RaceView(SourceView):
    def __init__(
        self, problem: Problem, configs: list[Config], acl: TargetPicker, source: SourcePicker
    ) -> None:
        super().__init__("race", acl, source)
        self.configs = configs
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype, DTYPES)
        own = dict.fromkeys(type(config) for config in configs if isinstance(config, CustomConfig))
        self.editors = [KernelEditor(family, self.run) for family in own]
        self._edited = ipywidgets.HTML()
        for editor in self.editors:
            editor.observe(self._note_edits, "value")
        self.arrange(
            [self.shape, acl, source],
            folded={
                "A network's layer, batch and type": [*self.shape.more, self.dtype],
                **self.settings,
            },
            pictures=[self._edited, self.details, self.pane],
            above=self.editors,
        )
        self.watch(self.shape, self.dtype)
        self.follow_source()

    def run(self) -> None:
        """Take the source from the editor, or from a cell that has defined the kernel anew."""
        for editor in self.editors:
            try:
                editor.take_source()
            except ValueError:
                self._edited.value = html.paragraph("The editor holds no kernel.", "error")
                return
            self.configs = [editor.current(config) for config in self.configs]
        self._note_edits()
        super().run()

    def _note_edits(self, _change: object = None) -> None:
        edited = any(editor.value != editor.family.source for editor in self.editors)
        words = "You have changed the source. Press Run, or Shift+Enter, to check and time it."
        self._edited.value = html.paragraph(words * edited, "note")

    def update(self, work: Work) -> None:
        source, acl, configs = self.chosen_source(work), self.acl.value, self.configs
        problem = replace(self.shape.value, dtype=self.dtype.value)
        if isinstance(source, Recording):
            problem = source.nearest(problem)
        code = calls.script(
            *calls.definitions(configs),
            f"problem = {calls.problem_call(problem)}",
            calls.configs_line(configs),
            f"frame = {calls.sweep_call(source, acl, 'problem', 'configs')}",
            "lab.plots.race(frame)",
        )

        def show(frame: pd.DataFrame) -> None:
            def paint(figure: Figure) -> None:
                ax = plots.race(frame, figure.subplots())
                figure.set_figheight(2 + 0.3 * len(ax.get_yticks()))

            if frame.empty:
                self.clear()
                return
            entrants = frame["config"].isin(map(str, configs)) & (frame["status"] == "ok")
            headline = (
                summaries.of_one_problem(frame) if entrants.any() else first_fault(frame, configs)
            )
            self.publish(frame, code, paint, headline)
            self.details.value = faults_html(frame, configs)
            for editor in self.editors:
                if editor.value == editor.family.source and not work.superseded:
                    editor.errors = errors_by_line(frame, editor.family)

        remark = "Your own kernel needs a device. This is the nearest recorded shape."
        self.sweep(work, source, Question([problem], configs, acl), show, remark)
