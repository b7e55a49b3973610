"""The view of notebook 1-explore: a heatmap of block sizes on one shape, with ACL's choice."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes

from mali_gemm_lab import families, heuristics
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import html, summaries
from mali_gemm_lab.plots.heatmap.cells import Cells, timed_cells
from mali_gemm_lab.plots.heatmap.compiler_cells import kernels_wanted, with_figures
from mali_gemm_lab.plots.heatmap.compiler_figures import points_of
from mali_gemm_lab.plots.heatmap.drawing import draw_heatmap
from mali_gemm_lab.sweeps import mesa_builds
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.source_view import SourceView
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.overlay_picker import OverlayPicker
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker, type_picker
from mali_gemm_lab.widgets.controls.source_picker import Source, SourcePicker
from mali_gemm_lab.widgets.controls.space_picker import SpacePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.panes.details import cell_details

_FIRST_PROBLEM = Problem(196, 384, 64)  # a layer of MobileNetV2


def explore(
    problem: Problem = _FIRST_PROBLEM,
    *,
    family: str | None = None,
    configs: Config | str | Iterable[Config | str] = (),
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    device: str | None = None,
    store: StoreChoice = None,
) -> View:
    """A live heatmap of one family's block sizes on one shape, with ACL's choice marked.

    The arguments are the controls' first values. `device` may name a recorded sweep. `target`
    defaults to the device's own on a Mali, and to g610 elsewhere. `configs` gives its families'
    parameters and their values, which a `lab.custom_family` needs for any but M0, N0 and K0.
    """
    [problem], given = as_problems([problem]), families.as_configs(configs)
    usual = families.usual_family(problem.dtype, problem.op)
    family = family or (given[0] if given else usual).family
    space = SpacePicker(problem.dtype, family, given)
    return ExploreView(problem, space, TargetPicker(target, release), SourcePicker(device, store))


class ExploreView(SourceView):
    def __init__(
        self, problem: Problem, space: SpacePicker, acl: TargetPicker, source: SourcePicker
    ) -> None:
        super().__init__("explore", acl, source)
        self.shape, self.dtype, self.space = ShapePicker(problem), type_picker(problem.dtype), space
        self.x, self.y = dropdown("X axis", []), dropdown("Y axis", [])
        self.overlay = OverlayPicker()
        self._shown: tuple[Cells, DeviceInfo | None] | None = None
        self._overlay_note = ipywidgets.HTML()  # why the compiler's figures are missing
        self._selected: dict[str, Any] = {}
        self._listing, self._axes_of = False, ""
        self._axes_asked: list[str] = []
        self.arrange(
            ["Shape", self.shape, self.dtype, "Device and rules", source, acl,
             "Configs", space, "Heatmap", self.x, self.y, self.overlay],
            below=[self._overlay_note, self.details],
        )  # fmt: skip
        self.pane.on_click(self._clicked)
        self.watch(self.shape, self.overlay)
        self.space.observe(self._list_axes, "value")
        for axis in (self.x, self.y):
            axis.observe(self._axis_chosen, "value")
        self.dtype.observe(self.refit, "value")
        with self.changing():
            self._list_axes()
            self.follow_source()

    @property
    def decision(self) -> heuristics.Decision:
        """ACL's choice for the problem in the picture; print it for the path through the rules."""
        if self.frame.empty:
            raise ValueError("nothing is measured yet: press Run")
        row, device = self.frame.iloc[0], self._shown and self._shown[1]
        rules = row["target"], row["release"]
        facts = heuristics.device_facts(device, *rules) if device else {}
        return heuristics.decide(problem_of(row), row["target"], row["release"], None, **facts)

    def fit_controls(self, source: Source | None) -> None:
        if isinstance(source, Recording):
            self.shape.offer({source.label: lambda: source.problems})
            self.space.offer(self.dtype.value, source.rows)
        else:
            self.shape.offer({})
            self.space.offer(self.dtype.value)

    def _list_axes(self, _change: Any = None) -> None:
        """A new family keeps the axes that the user chose, if it has them."""
        family, names = self.space.value[0], [*self.space.controls, "family"]
        with self.changing():
            if (family, tuple(names)) == (self._axes_of, self.x.options):
                return
            self._listing, self._axes_of = True, family
            kept = self._axes_asked if set(self._axes_asked) <= set(names) else []
            axes = kept or [*self.space.best_axes(), "family"][:2]
            for control, name in zip((self.x, self.y), axes, strict=True):
                set_options(control, names)
                control.value = name
            self._listing = False
            for name in axes:
                self.space.widen(name)

    def _axis_chosen(self, change: Any) -> None:
        if self._listing:
            return
        other = self.y if change.owner is self.x else self.x
        with self.changing():
            if other.value == change.new and change.old in other.options:
                other.value = change.old
            self._axes_asked = [self.x.value, self.y.value]
            self.space.widen(change.new)

    def update(self, work: Work) -> None:
        source, acl = self.chosen_source(work), self.acl.value
        (family, values), x, y = self.space.value, self.x.value, self.y.value
        op = families.family_named(family).op
        asked = replace(self.shape.value, dtype=self.dtype.value, op=op)
        problem = source.nearest(asked) if isinstance(source, Recording) else asked
        question = Question([problem], families.space(family, **values), acl)
        device, planned = None, None
        if isinstance(source, DeviceSource):
            device, planned = source.info, source.planned(question)
        keywords, note = self.overlay.keywords(str(acl.target))
        code = calls.script(
            *calls.definitions(question.configs),
            f"problem = {calls.problem_call(problem)}",
            f"configs = {self.space.call}",
            f"frame = {calls.sweep_call(source, acl, 'problem', 'configs')}",
            calls.call("lab.plots.heatmap", "frame", x=x, y=y, **keywords),
        )

        def show(frame: pd.DataFrame) -> None:
            if isinstance(source, Recording) and not (frame["family"] == family).any():
                lacks = source.lacks(question, source.known(question))
                raise ValueError(f"{lacks} Choose other values.")
            cells = timed_cells(frame, x, y, planned=planned)
            if keywords:
                cells = with_figures(cells, keywords.get("value", "gflops"))
            headline = summaries.of_one_problem(frame)
            self.publish(frame, code, lambda fig: draw_heatmap(cells, fig.subplots()), headline)
            self._shown, self._overlay_note.value = (cells, device), html.paragraph(note, "note")
            self._describe()

        remark = f"{source.name} lacks {asked}, so this is its nearest shape, {problem}."
        frame = self.sweep(work, source, question, show, remark * (problem != asked))
        try:
            if keywords and self._build_kernels(work, str(acl.target)):
                show(frame)
        except (ValueError, OSError) as error:  # the times stand without the compiler
            self._overlay_note.value = html.paragraph(str(error), "note")

    def _build_kernels(self, work: Work, target: str) -> bool:
        """Build what the picture lacks, if Mesa is installed. Returns whether to redraw."""
        if not (self._shown and work.may_measure and installation.installed()):
            return False
        wanted = points_of(kernels_wanted(self._shown[0]), target)
        if not (missing := mesa_builds.unbuilt(wanted, target)):
            return False
        work.settle()
        outcome = self.bar.status.value
        try:
            builds = mesa_builds.build_between_timings(missing, target, work, self.bar.tell)
        finally:
            self.bar.status.value = outcome
        if work.due and not work.superseded:
            self.bar.tell("Stopped: press Run to build the other kernels with Mesa")
        return bool(builds) and not work.superseded

    def clear(self) -> None:
        super().clear()
        self._shown, self._overlay_note.value = None, ""

    def _clicked(self, _ax: Axes, x: float, y: float) -> None:
        if self._shown and (cell := (cells := self._shown[0]).at(x, y)) is not None:
            row, column = divmod(cell, len(cells.xs))
            self._selected = {cells.x: cells.xs[column], cells.y: cells.ys[row]}
            self._describe()

    def _describe(self) -> None:
        """The cell that was clicked stays selected from picture to picture."""
        shown, figure = self._shown, self.pane.figure
        if shown is None or figure is None:
            return
        cells, device = shown
        x, y = self._selected.get(cells.x), self._selected.get(cells.y)
        if x not in cells.xs or y not in cells.ys:
            hint = "Click a cell for its time, registers, launches, build options and source."
            self.details.value = html.paragraph(hint)
            return
        j, i = cells.xs.index(x), cells.ys.index(y)
        self.pane.outline(figure.axes[0], j - 0.5, i - 0.5, j + 0.5, i + 0.5)
        cell, target = i * len(cells.xs) + j, cells.choices["target"].iloc[0]
        missing = cells.missing[cells.missing["cell"] == cell]
        self.details.value = cell_details(cells.rows_in(cell), missing, device, target)
