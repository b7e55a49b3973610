"""The view of notebook 2-what-acl-decides: maps of ACL's choices, and the path to one."""

from dataclasses import replace
from typing import Any

import ipywidgets
from matplotlib.axes import Axes

from mali_gemm_lab import heuristics
from mali_gemm_lab.analysis.thresholds import SIZES
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.layers import Conv
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.lowering.lower import Lowered, lower
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.decisions import drawing, sentences
from mali_gemm_lab.plots.decisions.regions import (
    AXES,
    EVERY_SIZE_UP_TO,
    Decider,
    RegionMaps,
    Versus,
    deciders_of,
    with_activation,
)
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.dropdown import dropdown
from mali_gemm_lab.widgets.controls.layer_picker import LayerPicker
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker, type_picker
from mali_gemm_lab.widgets.controls.size_slider import SIZE_WORDS
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker
from mali_gemm_lab.widgets.panes.layered_pane import LayeredPane
from mali_gemm_lab.widgets.panes.reasons import reasons_html

_FIRST_PROBLEM = Problem(196, 384, 256)
_DPI = 120
_LARGEST = (64, 1024, 4096, 16_384, 65_536)
_DETAILS = {
    "family": "family",
    "family and blocks": "blocks",
    "family, blocks and layout": "layout",
}
_OPERATORS = {
    "GEMM, constant B": ("gemm", True, False, False),
    "GEMM, changing B": ("gemm", False, False, False),
    "MatMul": ("matmul", False, False, False),
    "MatMul, A transposed": ("matmul", False, True, False),
    "MatMul, B transposed": ("matmul", False, False, True),
    "MatMul, both transposed": ("matmul", False, True, True),
}
_OPERATOR_FIELDS = ("op", "rhs_constant", "adj_lhs", "adj_rhs")


def decisions(
    problem: Problem | Conv = _FIRST_PROBLEM,
    target: str | None = None,
    x: str = "n",
    y: str = "m",
    *,
    release: str = DEFAULT_RELEASE,
    heuristic: Heuristic | None = None,
    versus: Versus = None,
    detail: str = "blocks",
    largest: int = 4096,
) -> View:
    """A live `lab.plots.decision_map`, with the path through the rules for the point clicked.

    The arguments are the controls' first values. `target` defaults to the heuristic's, or g610.
    For a `Conv`, the view says which method ACL takes and why, and marks the product that results.
    """
    layer = problem if isinstance(problem, Conv) else None
    if isinstance(problem, Conv):
        problem = replace(_FIRST_PROBLEM, dtype=problem.dtype)
    target = target or getattr(heuristic, "target", None) or "g610"
    deciders = deciders_of(Decider(target, release, heuristic), versus)
    maps = RegionMaps(as_problems([problem])[0], deciders, x, y, detail, largest)
    return DecisionsView(maps, deciders, layer)


class DeciderPicker(ipywidgets.VBox):
    """A target and a release and, if the user gave any trees, whether to ask those or ACL's."""

    def __init__(self, decider: Decider, given: list[Heuristic]) -> None:
        self.acl = TargetPicker(decider.target, decider.release)
        self.trees = dropdown(
            "Rules",
            "ACL's own rules, or the trees that you gave.",
            [("ACL's", None), *((h.name, h) for h in given)],
        )
        self.trees.value = decider.heuristic
        super().__init__([self.trees] * bool(given) + [self.acl, self.acl.release])

    @property
    def decider(self) -> Decider:
        return Decider(self.acl.value.target, self.acl.value.release, self.trees.value)


class DecisionsView(View):
    pane: LayeredPane

    def __init__(self, maps: RegionMaps, deciders: list[Decider], layer: Conv | None) -> None:
        super().__init__("decisions", LayeredPane(drawing.SIZE, _DPI))
        problem, self._maps = maps.problem, maps
        given = list(dict.fromkeys(decider.heuristic for decider in deciders if decider.heuristic))
        self._names = {
            decider.heuristic: name
            for decider, name in zip(deciders, ("heuristic", "other"), strict=False)
            if name == "heuristic" or decider.heuristic is not deciders[0].heuristic
        }
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype)
        operator = tuple(getattr(problem, name) for name in _OPERATOR_FIELDS)
        self.operator = dropdown(
            "Operator",
            "Which of ACL's operators runs the product, and what it knows of B.",
            list(_OPERATORS.items()),
            operator,
        )
        self.activation = layout.checkbox(
            "With an activation",
            "Whether a function such as ReLU follows the product.",
            problem.activation is not None,
        )
        self.compare = layout.checkbox(
            "Compare with other rules",
            "Draw a second map, and fade what the two share.",
            len(deciders) > 1,
        )
        other = (
            deciders[0]._replace(heuristic=None)
            if given
            else Decider("g76", deciders[0].release, None)
        )
        self.first, self.second = (
            DeciderPicker(decider, given) for decider in [*deciders, other][:2]
        )
        axes = [(SIZE_WORDS[name][0] if name in SIZES else name.title(), name) for name in AXES]
        self.x = dropdown("Across", "What changes from left to right.", axes, maps.x.name)
        self.y = dropdown("Up", "What changes from bottom to top.", axes, maps.y.name)
        self.detail = dropdown(
            "Regions by",
            "What two choices must share to count as the same.",
            list(_DETAILS.items()),
            maps.detail,
        )
        ranges = [
            (f"{size:,}" + ", every size" * (size <= EVERY_SIZE_UP_TO), size)
            for size in sorted({*_LARGEST, maps.x.largest})
        ]
        self.largest = dropdown("Sizes up to", "Where both axes end.", ranges, maps.x.largest)
        self.layers = LayerPicker(layer)
        self.arrange(
            [self.shape, self.dtype, self.first, self.compare, self.second],
            folded={
                "A network's layer, and the operator": [
                    *self.shape.more,
                    self.operator,
                    self.activation,
                ],
                "A convolution, as ACL runs it": [self.layers],
                "The map's axes and detail": [self.x, self.y, self.detail, self.largest],
            },
            below=[self.details],
            measures=False,
        )
        shown = (self.compare, "value"), (self.second.layout, "display")
        ipywidgets.dlink(*shown, lambda on: None if on else "none")
        self.pane.on_click(self._clicked)
        for axis in (self.x, self.y):
            axis.observe(self._axis_chosen, "value")
        for control in (self.layers, self.dtype, self.first.acl, self.first.trees):
            control.observe(self._follow_layer, "value")
        for control in (self.shape, self.operator):
            control.observe(self._leave_layer, "value")
        self._following = False
        self._follow_layer()
        self.watch(self.layers, self.shape, self.dtype, self.operator, self.activation, self.detail)
        self.watch(self.largest, self.compare)
        for picker in (self.first, self.second):
            self.watch(picker.acl, picker.trees)
        self.refresh()

    def _lowered(self, decider: Decider) -> Lowered | None:
        layer, fast_math = self.layers.value
        return layer and lower(
            replace(layer, dtype=self.dtype.value), *decider, fast_math=fast_math
        )

    def _follow_layer(self, _change: Any = None) -> None:
        """Move the point to the product that the first rules give the layer, if there is one."""
        lowered = self._lowered(self.first.decider)
        if lowered and lowered.problem:
            self._following = True
            with self.changing():
                self.operator.index, self.activation.value = 0, bool(lowered.problem.activation)
                self.shape.value = lowered.problem
                if (needed := max(lowered.problem.m, lowered.problem.n)) > self.largest.value:
                    self.largest.value = next((s for s in _LARGEST if s >= needed), _LARGEST[-1])
            self._following = False

    def _leave_layer(self, _change: Any) -> None:
        if not self._following:
            self.layers.clear()

    @property
    def problem(self) -> Problem:
        """The point that is marked."""
        operator = dict(zip(_OPERATOR_FIELDS, self.operator.value, strict=True))
        problem = replace(self.shape.value, dtype=self.dtype.value, **operator)
        return with_activation(problem, self.activation.value)

    def csv(self) -> str:
        return self.frame.to_csv(index=False)

    def update(self, work: Work) -> None:
        problem, deciders = (
            self.problem,
            [self.first.decider, self.second.decider][: 1 + self.compare.value],
        )
        maps = RegionMaps(
            problem, deciders, self.x.value, self.y.value, self.detail.value, self.largest.value
        )
        self.pane.draw_over(
            (maps.x, maps.y, maps.detail, *maps.titles),
            lambda figure: drawing.draw_axes(maps, figure),
            lambda figure: drawing.draw_contents(maps, figure),
            f"{' and '.join(maps.titles)}: {drawing.subject(maps)}",
        )
        self._maps = maps
        configs, reasons = zip(*(_explained(problem, decider) for decider in deciders), strict=True)
        methods = [
            f"{title}: {lowered.layer}. {lowered.sentences()}"
            for title, lowered in zip(maps.titles, map(self._lowered, deciders), strict=True)
            if lowered
        ]
        point = f"{sentences.at_the_point(maps, list(configs))} {sentences.over_the_map(maps)}"
        self.publish(
            maps.frame(), self._code(maps, deciders), headline="\n".join([*methods, point.strip()])
        )
        self.details.value = html.paragraph("Click a map to move the orange point.") + "".join(
            html.paragraph(f"Why do the {title} choose that?", "heading") + why
            for title, why in zip(maps.titles, reasons, strict=True)
        )
        if any(getattr(problem, s.name) > s.largest for s in (maps.x, maps.y) if s.name in SIZES):
            self.note("The point lies beyond the map: raise “Sizes up to” to see it.")

    def _code(self, maps: RegionMaps, deciders: list[Decider]) -> str:
        """The user's trees appear as variables, since the call that made them is unknown."""

        def stated(decider: Decider) -> str:
            trees = self._names[decider.heuristic] if decider.heuristic else None
            return (
                f"dict(target={decider.target!r}, release={decider.release!r}, heuristic={trees})"
            )

        used = dict.fromkeys(decider.heuristic for decider in deciders if decider.heuristic)
        shown = {"x": maps.x.name, "y": maps.y.name, "detail": maps.detail}
        versus = [f"versus={stated(decider)}" for decider in deciders[1:]]
        return calls.script(
            *(f"# `{self._names[trees]}` is your {trees.name!r}" for trees in used),
            f"problem = {calls.problem_call(maps.problem)}",
            f"rules = {stated(deciders[0])}",
            f"options = {calls.call('dict', *versus, **shown, largest=maps.x.largest)}",
            "frame = lab.plots.decision_cells(problem, **rules, **options)",
            "lab.plots.decision_map(problem, **rules, **options)",
        )

    def _axis_chosen(self, change: Any) -> None:
        other = self.y if change.owner is self.x else self.x
        with self.changing():
            if other.value == change.new:
                other.value = change.old

    def _clicked(self, _ax: Axes, x: float, y: float) -> None:
        places = ((self._maps.x, x), (self._maps.y, y))
        values: dict[str, Any] = {s.name: int(s.values[s.cell(place)]) for s, place in places}
        with self.changing():
            self.activation.value = bool(values.pop("activation", self.activation.value))
            self.shape.value = self.shape.value.resized(**values)


def _explained(problem: Problem, decider: Decider) -> tuple[Config | None, str]:
    """The choice, and HTML that says why."""
    try:
        decision = heuristics.decide(problem, *decider)
    except Unsupported as error:
        return None, html.paragraph(str(error), "text")
    return decision.config, reasons_html(decision)
