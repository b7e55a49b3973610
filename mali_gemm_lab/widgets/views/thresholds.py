"""The view of where the rules lose: shapes on both sides of each threshold, and a roofline."""

from collections import defaultdict
from dataclasses import replace

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes

from mali_gemm_lab import heuristics, plots
from mali_gemm_lab.analysis.thresholds import SIZES, check_size, threshold_shapes
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.plots.common import gain_series
from mali_gemm_lab.plots.heatmap.cells import geometric_mean
from mali_gemm_lab.plots.thresholds import HEIGHTS
from mali_gemm_lab.plots.thresholds import draw as draw_thresholds
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.widgets import peaks
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.rivals import Configs, Contest, problems_call, stand_ins
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.pickers import ShapePicker, dropdown, type_picker
from mali_gemm_lab.widgets.controls.source_picker import DeviceSource, Recording, SourcePicker
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

_FIRST_PROBLEM = Problem(2048, 64, 128)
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
    return Thresholds(as_problems([problem])[0], along, configs, target, release, device, store)


class Thresholds(Contest):
    def __init__(
        self,
        problem: Problem,
        along: str,
        configs: Configs,
        target: str | None,
        release: str,
        device: str | None,
        store: StoreChoice,
    ) -> None:
        source = SourcePicker(device, store, fallback="thresholds_cpu")
        super().__init__("thresholds", FigurePane((7.6, 6.6)), source, configs, target, release)
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype)
        self.along = dropdown("Vary", [(f"{s.capitalize()}, from 1 up", s) for s in SIZES], along)
        self.roofline = FigurePane((7.6, 5))
        self._line = pd.DataFrame()
        self._peaks: dict[str, peaks.Peaks] = {}
        hint = "The varied size ends at its slider. Click a shape in the picture for its kernels."
        self.arrange(
            ["Shapes", self.along, self.shape, self.dtype, ipywidgets.HTML(markup.paragraph(hint)),
             "Device and rules", self.source, self.rules, self.rivals],
            below=[self.details, self.roofline],
        )  # fmt: skip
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
        target, release = self.rules.value
        facts = heuristics.device_facts(source.info, target, release)
        problems = threshold_shapes(problem, along, target, release, **facts)
        sizes = {along: [getattr(item, along) for item in problems]}
        choices = heuristics.decide_many(problem, target, release, None, **sizes, **facts)  # type: ignore[arg-type]
        # Each leaf's config races on every shape, which shows whether a border is well placed.
        by_leaf = dict(zip(choices.leaf, choices.index, strict=True))
        also = [choices.configs[index] for index in by_leaf.values() if index >= 0]
        self._race(work, source, problems, along, also)
        self._draw_roofline(self._peaks.get(source.name, {}), problem.dtype)
        if source.name not in self._peaks and work.measure and not work.due:
            status = self.bar.status.value
            self.bar.tell("Measuring the device's peaks for the roofline…")
            work.settle()
            self._peaks[source.name] = peaks.measured_peaks(source.name, work, self.bar.tell)
            self._draw_roofline(self._peaks[source.name], problem.dtype)
            self.bar.status.value = status

    def _replay(self, work: Work, source: Recording, problem: Problem, along: str) -> None:
        source.nearest(problem)  # says so if the type is not recorded
        alike = [item for item in source.problems if item.dtype == problem.dtype]
        lines = defaultdict(list)
        for item in alike:
            lines[replace(item, **{along: 1})].append(item)  # type: ignore[arg-type]
        line = max(lines.values(), key=len)
        if len(line) < _SHORTEST_LINE:
            self.clear()
            remark = f"{source.name} has no line of shapes along {along}: here is its roofline."
            self._race(work, source, alike, None, [], remark)
        else:
            remark = f"{source.name} lacks these sizes, so this is the line that it has."
            held = max(line, key=lambda item: getattr(item, along)) == problem
            self._race(work, source, line, along, [], "" if held else remark)
        self._draw_roofline(peaks.recorded_peaks(source.name), problem.dtype)

    def _race(
        self,
        work: Work,
        source: DeviceSource | Recording,
        problems: list[Problem],
        along: str | None,
        also: list[Config],
        remark: str = "",
    ) -> None:
        def show(frame: pd.DataFrame, layers: pd.DataFrame, sweep: list[str]) -> None:
            code = calls.script(problems_call(problems), *sweep)
            if along is None:
                self.publish(frame, code, None, _verdict(layers) + stand_ins(frame))
                return
            self.publish(
                frame,
                f"{code}\n{calls.call('lab.plots.thresholds', 'frame', along=along)}",
                lambda figure: draw_thresholds(
                    layers, along, figure.subplots(2, height_ratios=HEIGHTS)
                ),
                _verdict(layers) + stand_ins(frame),
            )
            self._line = layers.sort_values(along)

        self.contest(work, source, problems, show, also, remark)

    def _draw_roofline(self, known: peaks.Peaks, dtype: str) -> None:
        frame = self.frame
        if frame["time_us"].isna().all():
            return
        peak, bandwidth = known.get("gflops", {}).get(dtype), known.get("bandwidth_gbs")
        self.roofline.draw(lambda fig: plots.roofline(frame, peak, bandwidth, ax=fig.subplots()))
        roofs = {"peak_gflops": peak, "bandwidth_gbs": bandwidth}
        stated = {name: round(value, 2) for name, value in roofs.items() if value}
        code = self.code.partition("\nlab.plots.roofline")[0]
        self.publish(
            frame,
            f"{code}\n{calls.call('lab.plots.roofline', 'frame', **stated)}",
            headline=_verdict(gain_series.one_device(frame, None, None)) + stand_ins(frame),
        )

    def clear(self) -> None:
        super().clear()
        self._line = pd.DataFrame()

    def _clicked(self, _ax: Axes, x: float, _y: float) -> None:
        line, figure = self._line, self.pane.figure
        if figure is not None and 0 <= (place := round(x)) < len(line):
            bottom, top = figure.axes[0].get_ylim()
            self.pane.outline(figure.axes[0], place - 0.5, bottom, place + 0.5, top)
            self.describe(line.iloc[place])


def _verdict(layers: pd.DataFrame) -> str:
    timed = layers.dropna(subset="speedup")
    if timed.empty:
        return ""
    if not (lost := int((timed["speedup"] > 1).sum())):
        return f"Nothing measured beats ACL's choice beyond noise on these {len(timed)} shapes."
    worst = timed.loc[timed["speedup"].idxmax()]
    means = [
        f"the {one.label} is {geometric_mean(timed['heuristic_us'] / timed[f'{one.name}_us']):.2f}×"
        for one in gain_series.series(timed)[1:]
    ]
    return (
        f"On this device, ACL's choice loses on {lost} of {len(timed)} shapes. As a geometric "
        f"mean, {' and '.join(means)} as fast. The largest gap is {worst['speedup']:.2f}×, at "
        f"{worst['m']}×{worst['n']}×{worst['k']}, to {worst['best_config']}."
    )
