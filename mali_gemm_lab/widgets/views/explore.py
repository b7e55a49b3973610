"""The Explore view: one shape, a space of block sizes, and ACL's choice among them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import ipywidgets
import pandas as pd
from matplotlib.axes import Axes

from mali_gemm_lab import families, heuristics
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.plots.heatmap.cells import Cells
from mali_gemm_lab.plots.heatmap.compiler_cells import heatmap_cells
from mali_gemm_lab.plots.heatmap.drawing import draw
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls import figure_picker
from mali_gemm_lab.widgets.controls.pickers import (
    RulesPicker,
    ShapePicker,
    dropdown,
    set_options,
    type_picker,
)
from mali_gemm_lab.widgets.controls.source_picker import (
    DeviceSource,
    Question,
    Recording,
    SourcePicker,
)
from mali_gemm_lab.widgets.controls.space_picker import SpacePicker
from mali_gemm_lab.widgets.panes import details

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
    family = (
        family or (given[0] if given else families.usual_family(problem.dtype, problem.op)).family
    )
    return Explore(
        problem, SpacePicker(problem.dtype, family, given), target, release, device, store
    )


class Explore(View):
    def __init__(
        self,
        problem: Problem,
        space: SpacePicker,
        target: str | None,
        release: str,
        device: str | None,
        store: StoreChoice,
    ) -> None:
        super().__init__("explore")
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype)
        self.rules = RulesPicker(target, release)
        self.space = space
        self.x, self.y = dropdown("Across", []), dropdown("Up", [])
        self.figures = figure_picker.FigurePicker()
        self.details = ipywidgets.HTML().add_class("mgl-details")
        self._shown: tuple[Cells, Any] | None = None
        self._lack = ipywidgets.HTML()  # why the compiler's figures are missing
        self._selected: dict[str, Any] = {}
        self._listing, self._axes_of = False, ""
        self._axes_asked: list[str] = []
        self.source = SourcePicker(device, store)
        self.arrange(
            ["Shape", self.shape, self.dtype, "Device and rules", self.source, self.rules,
             "Configs", self.space, "Heatmap", self.x, self.y, self.figures],
            below=[self._lack, self.details],
        )  # fmt: skip
        self.pane.on_click(self._clicked)
        self.watch(self.shape, self.rules, self.figures)
        self.space.observe(self._list_axes, "value")
        for axis in (self.x, self.y):
            axis.observe(self._axis_chosen, "value")
        for control in (self.source, self.dtype):
            control.observe(self._offer, "value")
        with self.changing():
            self._list_axes()
            self._offer()

    @property
    def decision(self) -> heuristics.Decision:
        """ACL's choice for the problem in the picture; print it for the path through the rules."""
        if self.frame.empty:
            raise ValueError("nothing is measured yet: press Run")
        row, device = self.frame.iloc[0], self._shown and self._shown[1]
        rules = row["target"], row["release"]
        facts = heuristics.device_facts(device, *rules) if device else {}
        return heuristics.decide(problem_of(row), row["target"], row["release"], None, **facts)

    def _offer(self, _change: Any = None) -> None:
        """Fit the other controls to the source and the type."""
        with self.changing():
            source = self.source.value
            if isinstance(source, Recording):
                self.shape.offer({source.label: lambda: source.problems})
                self.space.offer(self.dtype.value, source.rows)
            else:
                self.shape.offer({})
                self.space.offer(self.dtype.value)
            if isinstance(source, DeviceSource):
                self.rules.adopt(source.info)

    def _list_axes(self, _change: Any = None) -> None:
        """A new family keeps the axes that the user chose, if it has them."""
        family, names = self.space.value[0], [*self.space.controls, "family"]
        with self.changing():
            if (family, tuple(names)) == (self._axes_of, self.x.options):
                return
            self._listing, self._axes_of = True, family
            kept = self._axes_asked if set(self._axes_asked) <= set(names) else []
            axes = kept or [*self.space.telling_axes(), "family"][:2]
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
        if self.source.value is None:
            self.bar.tell("Looking for devices…")
        source = self.source.source(work)
        (family, values), x, y = self.space.value, self.x.value, self.y.value
        op = families.family_named(family).op
        problem = asked = replace(self.shape.value, dtype=self.dtype.value, op=op)
        if isinstance(source, Recording):
            problem = source.nearest(asked)
        question = Question([problem], families.space(family, **values), *self.rules.value)
        device = source.info if isinstance(source, DeviceSource) else None
        target = str(question.target)
        overlay = self.figures.overlay(target)
        code = calls.script(
            *calls.definitions(question.configs),
            f"problem = {calls.problem_call(problem)}",
            f"configs = {_space_call(family, values)}",
            f"frame = {source.call(question, 'problem', 'configs')}",
            calls.call("lab.plots.heatmap", "frame", x=x, y=y, **overlay.keywords),
        )

        def show(frame: pd.DataFrame) -> None:
            if isinstance(source, Recording) and not (frame["family"] == family).any():
                raise ValueError(f"{source.lacks(question, frame)} Choose other values.")
            grid = frame
            if isinstance(source, DeviceSource):
                grid = source.with_unmeasured(question, frame)
            cells = heatmap_cells(grid, x, y, **overlay.keywords)
            self.publish(frame, code, lambda fig: draw(cells, fig.subplots()), details.gap(frame))
            self._shown, self._lack.value = (cells, device), markup.paragraph(overlay.note, "note")
            self._describe()

        frame = self.sweep(work, source, question, show)
        if isinstance(source, Recording) and problem != asked:
            nearest = f"{source.name} lacks {asked}, so this is its nearest shape, {problem}."
            self.note(f"{nearest} {source.lacks(question, frame)}")
        if overlay.keywords and self._shown:
            try:
                if figure_picker.build_missing(self._shown[0], target, work, self.bar):
                    show(frame)
            except (ValueError, OSError) as error:  # the times stand without the compiler
                self._lack.value = markup.paragraph(str(error), "note")

    def clear(self) -> None:
        super().clear()
        self._shown, self.details.value, self._lack.value = None, "", ""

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
            self.details.value = markup.paragraph(hint)
            return
        j, i = cells.xs.index(x), cells.ys.index(y)
        self.pane.outline(figure.axes[0], j - 0.5, i - 0.5, j + 0.5, i + 0.5)
        rows, target = cells.rows_in(i * len(cells.xs) + j), cells.choices["target"].iloc[0]
        self.details.value = details.cell_details(
            rows, device, figure_picker.cell_figures(rows, target)
        )


def _space_call(family: str, values: dict[str, list[Any]]) -> str:
    """Parameters at their default are left out, unless that would change the configs."""
    plain, whole = families.config(family).parameters(), families.space(family, **values)
    every = {name: taken[0] if len(taken) == 1 else taken for name, taken in values.items()}
    stated = {name: value for name, value in every.items() if value != plain.get(name)}
    enough = stated and families.space(family, **stated) == whole
    return calls.call("lab.space", repr(family), **(stated if enough else every))
