"""The second view of notebook 5-inside-a-kernel: the user's own kernel against ACL's choice."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd
from matplotlib.figure import Figure

from mali_gemm_lab import families, plots
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import summaries
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.source_view import SourceView
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker, type_picker
from mali_gemm_lab.widgets.controls.source_picker import SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.panes.faults import faults_html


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
    return RaceView(problem, listed, TargetPicker(target, release), SourcePicker(device, store))


class RaceView(SourceView):
    def __init__(
        self, problem: Problem, configs: list[Config], acl: TargetPicker, source: SourcePicker
    ) -> None:
        super().__init__("race", acl, source)
        self.configs = configs
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype)
        self.arrange(
            ["Shape", self.shape, self.dtype, "Device and rules", source, acl], below=[self.details]
        )
        self.watch(self.shape, self.dtype)
        self.follow_source()

    def update(self, work: Work) -> None:
        source, acl = self.chosen_source(work), self.acl.value
        problem = replace(self.shape.value, dtype=self.dtype.value)
        if isinstance(source, Recording):
            problem = source.nearest(problem)
        code = calls.script(
            *calls.definitions(self.configs),
            f"problem = {calls.problem_call(problem)}",
            calls.configs_line(self.configs),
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
            entrants = frame["config"].isin(map(str, self.configs)) & (frame["status"] == "ok")
            headline = summaries.of_one_problem(frame) if entrants.any() else ""
            self.publish(frame, code, paint, headline)
            self.details.value = faults_html(frame, self.configs)

        remark = f"Your own kernel needs a device. This is the nearest recorded shape, {problem}."
        self.sweep(work, source, Question([problem], self.configs, acl), show, remark)
