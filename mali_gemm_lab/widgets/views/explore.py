"""The view of notebook 1-explore: a heatmap of block sizes on one shape, with ACL's choice."""

import threading
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import ipywidgets
import pandas as pd

from mali_gemm_lab import families, formats, heuristics
from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.compiler.points import plan_point
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import DTYPES, Problem, as_problems
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import html, summaries
from mali_gemm_lab.plots.common.labels import shape_label
from mali_gemm_lab.plots.heatmap.cells import timed_cells
from mali_gemm_lab.plots.heatmap.compiler_cells import with_figures
from mali_gemm_lab.plots.heatmap.compiler_figures import figures_by_config, with_figure_columns
from mali_gemm_lab.plots.heatmap.drawing import draw_heatmap
from mali_gemm_lab.plots.heatmap.slice import Slice
from mali_gemm_lab.plots.heatmap.slice_html import SliceHtml
from mali_gemm_lab.sweeps import mesa_builds
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.source_view import SourceView
from mali_gemm_lab.widgets.base.view import NOTHING_YET, View
from mali_gemm_lab.widgets.controls.overlay_picker import OverlayPicker
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker, type_picker
from mali_gemm_lab.widgets.controls.source_picker import Source, SourcePicker
from mali_gemm_lab.widgets.controls.space_picker import SpacePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.panes.compiler_figures import cell_figures, figures_remark
from mali_gemm_lab.widgets.panes.details import cell_details
from mali_gemm_lab.widgets.panes.grid_pane import GridPane
from mali_gemm_lab.widgets.panes.reasons import reasons_html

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
    """A live heatmap of block sizes on one shape. All else starts as in ACL's choice.

    The arguments are the controls' first values. `device` may name a recorded sweep. `target`
    defaults to the device's own on a Mali, and to g610 elsewhere. `configs` gives its families'
    parameters and their values, which a `lab.custom_family` needs for any but M0, N0 and K0.
    """
    [problem], given = as_problems([problem]), families.as_configs(configs)
    space = SpacePicker(problem.dtype, family or (given[0].family if given else None), given)
    return ExploreView(problem, space, TargetPicker(target, release), SourcePicker(device, store))


class _Asked(NamedTuple):
    """What the controls ask for. `cut` has no rows yet."""

    source: Source
    question: Question
    cut: Slice
    space: tuple[str, dict[str, list[Any]]]
    remark: str


class _Shown(NamedTuple):
    asked: _Asked
    cut: Slice
    value: str
    planned: pd.DataFrame


class ExploreView(SourceView):
    def __init__(
        self, problem: Problem, space: SpacePicker, acl: TargetPicker, source: SourcePicker
    ) -> None:
        super().__init__("explore", acl, source)
        self.shape, self.space = ShapePicker(problem), space
        self.dtype = type_picker(problem.dtype, DTYPES)
        self.overlay, self.grid = OverlayPicker(), GridPane(self._clicked)
        self._overlay_note, self._why = ipywidgets.HTML(), ipywidgets.HTML()
        self._headline.add_class("mgl-steady")
        self._shown: _Shown | None = None
        self._loaded: Source | None = None  # the source that can answer a preview at once
        self._selected: tuple[dict[str, Any], bool] = {}, False  # a place, and whether ACL's half
        self._drawing = threading.RLock()
        self.arrange(
            [self.shape, acl, source],
            folded={
                "A network's layer, batch and type": [*self.shape.more, self.dtype],
                "Axes, and the other settings": [space],
                "Registers and colours": [self.overlay],
                **self.settings,
            },
            pictures=[self.grid],
            below=[self._overlay_note, self._why, self.details, self.again],
        )
        self.watch(self.shape, self.overlay, space)
        self.dtype.observe(self.refit, "value")
        self.follow_source()

    @property
    def decision(self) -> heuristics.Decision:
        """ACL's choice for the problem in the picture; print it for the path through the rules."""
        source, acl = self.source.source(Work()), self.acl.value
        device, target = self.source.device, str(acl.target)
        facts = heuristics.device_facts(device, target, acl.release) if device else {}
        return heuristics.decide(self._problems(source)[1], target, acl.release, None, **facts)

    def csv(self) -> str:
        shown = self._shown
        return formats.results_csv(
            with_figure_columns(self.frame, shown.cut.figures if shown else {})
        )

    def fit_controls(self, source: Source | None) -> None:
        if isinstance(source, Recording):
            self.shape.offer({source.label: lambda: source.problems})
            self.space.offer(self.dtype.value, source.rows)
        else:
            self.shape.offer({})
            self.space.offer(self.dtype.value)

    def _problems(self, source: Source) -> tuple[Problem, Problem]:
        """The one that the controls ask for, and the one that the source has."""
        asked = replace(self.shape.value, dtype=self.dtype.value)
        if (op := self.space.op or asked.op) != asked.op:
            asked = replace(asked, op=op, adj_lhs=False, adj_rhs=False)
        return asked, source.nearest(asked) if isinstance(source, Recording) else asked

    def _asked(self, source: Source) -> _Asked:
        (wanted, problem), acl = self._problems(source), self.acl.value
        choice = source.choice(problem, acl)
        family, values, x, y = self.space.through(choice, problem.op)
        question = Question([problem], families.space(family, **values), acl)
        remark = f"The recording lacks {shape_label(wanted)}, so this is its nearest shape."
        cut = Slice(problem, question.configs, choice, x, y, {})
        return _Asked(source, question, cut, (family, values), remark * (problem != wanted))

    def preview(self) -> None:
        if (source := self._loaded) is None or source is not self.source.value:
            return
        with self._drawing, suppress(ValueError, OSError):  # the update will say what is wrong
            asked = self._asked(source)
            cut = replace(asked.cut, rows=source.glance(asked.question))
            self._shown, self.download.disabled = None, True
            self._draw_grid(asked, cut, self.overlay.value[0])
            self._headline.value = html.paragraph("…", "result")
            self.details.value = ""

    def update(self, work: Work) -> None:
        source = self.chosen_source(work)
        if source is self._loaded:
            work.rest()  # the preview is on the screen, and the next must not wait for this
        asked = self._asked(source)
        question, x, y = asked.question, asked.cut.x, asked.cut.y
        target = str(question.acl.target)
        planned = source.planned(question) if isinstance(source, DeviceSource) else None
        keywords, note = self.overlay.keywords(target)
        value = keywords.get("value", "gflops")
        code = calls.script(
            *calls.definitions(question.configs),
            f"problem = {calls.problem_call(asked.cut.problem)}",
            f"configs = {calls.space_call(*asked.space)}",
            f"frame = {calls.sweep_call(source, question.acl, 'problem', 'configs')}",
            calls.call("lab.plots.heatmap", "frame", x=x, y=y, **keywords),
        )
        self._explain()

        def show(frame: pd.DataFrame) -> None:
            if isinstance(source, Recording) and not (frame["family"] == asked.space[0]).any():
                lacks = source.lacks(question, source.known(question))
                raise ValueError(f"{lacks} Choose other values.")
            rows = {row["config"]: row for row in frame.to_dict("records")}
            configs = [*question.configs, *filter(None, [asked.cut.choice])] if keywords else []
            figures = figures_by_config(asked.cut.problem, configs, target)
            cut = replace(asked.cut, rows=rows, figures=figures)
            headline = summaries.of_one_problem(frame) or NOTHING_YET
            with self._drawing:
                if work.superseded:
                    return
                self._shown = _Shown(
                    asked, cut, value, frame.iloc[:0] if planned is None else planned
                )
                self._loaded, self._overlay_note.value = source, html.paragraph(note, "note")
                self._overlay_note.value += figures_remark(cut) if keywords else ""
                self._describe()
                self.tell_result(headline)
            cells = timed_cells(frame, x, y, planned=planned)
            cells = with_figures(cells, value) if keywords else cells
            self.publish(frame, code, lambda fig: draw_heatmap(cells, fig.subplots()), headline)
            if work.superseded:  # a slider has moved while the picture for the notebook was drawn
                self.preview()

        frame = self.sweep(work, source, question, show, asked.remark)
        try:
            if keywords and self._build_kernels(work, target):
                show(frame)
        except (ValueError, OSError) as error:  # the times stand without the compiler
            self._overlay_note.value = html.paragraph(str(error), "note")

    def _build_kernels(self, work: Work, target: str) -> bool:
        """Build what the picture lacks, if Mesa is installed. Returns whether to redraw."""
        if not (self._shown and work.may_measure and installation.installed()):
            return False
        cut = self._shown.cut
        wanted = [plan_point(cut.problem, entry.config, target) for entry in cut.on_screen]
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
        self._shown, self.grid.value, self._overlay_note.value, self._why.value = None, "", "", ""

    def _explain(self) -> None:
        try:
            why = reasons_html(self.decision)
        except Unsupported as error:
            why = html.paragraph(str(error), "text")
        self._why.value = html.folded("Why did ACL choose that?", why)

    def _draw_grid(self, asked: _Asked, cut: Slice, value: str) -> None:
        source, (place, is_choice) = asked.source, self._selected
        device = source.info.name if isinstance(source, DeviceSource) else source.device_name
        selected = cut.entry_at(place, is_choice)
        self.grid.value = str(SliceHtml(cut, device, asked.question.acl, value, selected))

    def _clicked(self, config: str) -> None:
        with self._drawing:
            if self._shown:
                self._selected = self._shown.cut.place_of(config)
            self._describe()

    def _describe(self) -> None:
        """The cell that was clicked stays selected from picture to picture."""
        if self._shown is None:
            return
        asked, cut, value, planned = self._shown
        self._draw_grid(asked, cut, value)
        if (first := cut.entry_at(*self._selected)) is None:
            self.details.value = html.paragraph(
                "Point at a cell for its config, or click it for more."
            )
            self.select(None)
            return
        entries = cut.cells[self._selected[0][cut.x], self._selected[0][cut.y]]
        texts = list(dict.fromkeys(str(entry.config) for entry in (first, *entries)))
        known = {row["config"]: row for row in planned.to_dict("records")} | dict(cut.rows)
        points = [known[text] for text in texts if text in known and texts[0] in known]
        compiled = cell_figures(cut.problem, first.config, str(asked.question.acl.target))
        self.details.value = cell_details(points, self.source.device, compiled)
        self.select(lambda rows: rows[rows["config"].isin(texts)])
