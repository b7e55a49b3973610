"""The view of notebook 3-where-the-rules-lose: shapes around each threshold, and a roofline."""

from dataclasses import replace

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mali_gemm_lab import plots
from mali_gemm_lab.analysis.gain.gain import Gain
from mali_gemm_lab.analysis.switches import regions_of, switches
from mali_gemm_lab.analysis.thresholds import (
    SIZES,
    check_size,
    longest_line,
    shapes_and_choices,
)
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.families.support.descriptions import contrasted
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import html, summaries
from mali_gemm_lab.plots.thresholds import HEIGHTS, draw_thresholds
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.rivals_view import Configs, RivalsView
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.dropdown import dropdown
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker, type_picker
from mali_gemm_lab.widgets.controls.size_slider import SIZE_WORDS
from mali_gemm_lab.widgets.controls.source_picker import Source, SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

_FIRST_PROBLEM = Problem(2048, 64, 128)
_RECORDING = "thresholds_cpu"
_SHORTEST_LINE = 4


def thresholds(
    problem: Problem = _FIRST_PROBLEM,
    along: str = "m",
    *,
    configs: Configs = None,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    device: str | None = None,
    store: StoreChoice = None,
) -> View:
    """ACL's choice against the best as `along` grows from 1 to `problem`'s, and a roofline.

    The shapes lie on both sides of each of the target's thresholds. `configs` race ACL's choice
    in place of the built-in rivals. The other arguments are as in `explore`.
    """
    check_size(along)
    acl, source = TargetPicker(target, release), SourcePicker(device, store, fallback=_RECORDING)
    return ThresholdsView(as_problems([problem])[0], along, configs, acl, source)


class ThresholdsView(RivalsView):
    def __init__(
        self,
        problem: Problem,
        along: str,
        configs: Configs,
        acl: TargetPicker,
        source: SourcePicker,
    ) -> None:
        super().__init__("thresholds", configs, acl, source)
        self.pane.size = (7.6, 5.8)
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype)
        tooltip = "The size that grows from 1 up to its slider's value. The others stay fixed."
        self.along = dropdown(
            "Let this grow", tooltip, [(SIZE_WORDS[s][0], s) for s in SIZES], along
        )
        self.roofline = FigurePane((7.6, 5))
        self._line, self._changes = pd.DataFrame(), ipywidgets.HTML()
        self.arrange(
            [self.along, self.shape, acl, source, self.rivals],
            folded={
                "A network's layer, batch and type": [*self.shape.more, self.dtype],
                **self.settings,
            },
            below=[
                self._changes,
                layout.hint("Click a shape for its configs."),
                self.details,
                self.again,
                self.roofline,
            ],
        )
        self.pane.on_click(self._clicked)
        self.watch(self.shape, self.dtype, self.along)
        self.follow_source()

    def update(self, work: Work) -> None:
        self.roofline.clear()
        source, along = self.chosen_source(work), self.along.value
        problem = replace(self.shape.value, dtype=self.dtype.value)
        if isinstance(source, Recording):
            self._replay(work, source, problem, along)
            return
        problems, also = shapes_and_choices(problem, along, self.acl.value, source.info)
        self._show_line(work, source, problems, along, also)
        self._draw_roofline(source, problem.dtype)
        if source.peaks is None and work.may_measure:
            status = self.bar.status.value
            self.bar.tell("Measuring the device's peaks for the roofline…")
            work.settle()
            source.measure_peaks(work, self.bar.tell)
            self._draw_roofline(source, problem.dtype)
            self.bar.status.value = status

    def _replay(self, work: Work, source: Recording, problem: Problem, along: str) -> None:
        source.nearest(problem)  # raises if the type is not recorded
        alike = [item for item in source.problems if item.dtype == problem.dtype]
        line = longest_line(alike, along)
        if len(line) < _SHORTEST_LINE:
            self.clear()
            remark = "The recording does not vary that size, so only its roofline is shown."
            self._show_line(work, source, alike, None, [], remark)
        else:
            remark = "The recording lacks these sizes, so the ones that it has are shown."
            held = max(line, key=lambda item: getattr(item, along)) == problem
            self._show_line(work, source, line, along, [], "" if held else remark)
        self._draw_roofline(source, problem.dtype)

    def _show_line(
        self,
        work: Work,
        source: Source,
        problems: list[Problem],
        along: str | None,
        also: list[Config],
        remark: str = "",
    ) -> None:
        def show(frame: pd.DataFrame, gained: Gain, sweep: list[str]) -> None:
            code = calls.script(calls.problems_line(problems), *sweep)
            layers, headline = gained.table, summaries.of_shapes(gained)
            if along is None:
                self.publish(frame, code, None, headline)
                return

            found = switches(gained, along)
            said = [summaries.of_switch(one, along) for one in found]
            if len(regions_of(layers, along)) == 1:
                said = ["ACL makes one choice for all of these sizes.", headline]
            changes = [(f"{one.size:,}", *contrasted(one.before, one.after)) for one in found]
            header = [f"Above {SIZE_WORDS[along][0]}", "ACL switches from", "to"]
            more = html.table(changes, header) + html.paragraph(headline, "text")
            self._changes.value = more * bool(found)
            headline = "\n".join(filter(None, said)) or headline

            def paint(figure: Figure) -> None:
                draw_thresholds(layers, along, figure.subplots(2, height_ratios=HEIGHTS))

            plot = calls.call("lab.plots.thresholds", "frame", along=along)
            self.publish(frame, f"{code}\n{plot}", paint, headline)
            self._line = layers.sort_values(along)

        self.time_rivals(work, source, problems, show, also, remark)

    def _draw_roofline(self, source: Source, dtype: str) -> None:
        frame, peaks = self.frame, source.peaks
        if frame["time_us"].isna().all():
            return
        peak, bandwidth = (peaks.gflops.get(dtype), peaks.bandwidth_gbs) if peaks else (None, None)
        self.roofline.draw(lambda fig: plots.roofline(frame, peak, bandwidth, ax=fig.subplots()))
        roofs = {"peak_gflops": peak, "bandwidth_gbs": bandwidth}
        stated = {name: round(value, 2) for name, value in roofs.items() if value}
        code = self.code.partition("\nlab.plots.roofline")[0]
        self._show_code(f"{code}\n{calls.call('lab.plots.roofline', 'frame', **stated)}")

    def clear(self) -> None:
        super().clear()
        self._line, self._changes.value = pd.DataFrame(), ""

    def _clicked(self, _ax: Axes, x: float, _y: float) -> None:
        line, figure = self._line, self.pane.figure
        if figure is not None and 0 <= (place := round(x)) < len(line):
            bottom, top = figure.axes[0].get_ylim()
            self.pane.outline(figure.axes[0], place - 0.5, bottom, place + 0.5, top)
            self.describe(line.iloc[place])
