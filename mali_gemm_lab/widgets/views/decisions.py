"""The Decisions view: maps of what the rules choose, and the path to one point of them."""

from dataclasses import replace
from typing import Any

import ipywidgets
from matplotlib.axes import Axes

from mali_gemm_lab import heuristics
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.plots.decisions import drawing
from mali_gemm_lab.plots.decisions.regions import (
    AXES,
    EVERY_SIZE_UP_TO,
    SIZES,
    Atlas,
    Side,
    Versus,
    sides_of,
    with_activation,
)
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.pickers import RulesPicker, ShapePicker, dropdown, type_picker
from mali_gemm_lab.widgets.panes.layered_pane import LayeredPane

_FIRST_PROBLEM = Problem(196, 384, 256)
_DPI = 120
_LARGEST = (64, 1024, 4096, 16_384, 65_536)
_DETAILS = {"family": "family", "family and blocks": "blocks", "those and layout": "layout"}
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
    problem: Problem = _FIRST_PROBLEM,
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
    """
    target = target or getattr(heuristic, "target", None) or "g610"
    sides = sides_of(Side(target, release, heuristic), versus)
    return Decisions(Atlas(as_problems([problem])[0], sides, x, y, detail, largest), sides)


class SidePicker(ipywidgets.VBox):
    """A target and a release and, if the user brought any trees, whose to ask."""

    def __init__(self, side: Side, brought: list[Heuristic]) -> None:
        self.rules = RulesPicker(side.target, side.release)
        self.trees = dropdown("Trees", [("ACL's", None), *((h.name, h) for h in brought)])
        self.trees.value = side.heuristic
        super().__init__([self.trees] * bool(brought) + [self.rules])

    @property
    def side(self) -> Side:
        target, release = self.rules.value
        return Side(target, release, self.trees.value)


class Decisions(View):
    pane: LayeredPane

    def __init__(self, atlas: Atlas, sides: list[Side]) -> None:
        super().__init__("decisions", LayeredPane(drawing.SIZE, _DPI))
        problem, self._atlas = atlas.problem, atlas
        brought = list(dict.fromkeys(side.heuristic for side in sides if side.heuristic))
        self._names = {
            side.heuristic: name
            for side, name in zip(sides, ("heuristic", "other"), strict=False)
            if name == "heuristic" or side.heuristic is not sides[0].heuristic
        }
        self.shape, self.dtype = ShapePicker(problem), type_picker(problem.dtype)
        operator = tuple(getattr(problem, name) for name in _OPERATOR_FIELDS)
        self.operator = dropdown("Operator", list(_OPERATORS.items()), operator)
        self.activation = _checkbox("With an activation", problem.activation is not None)
        self.compare = _checkbox("Compare with other rules", len(sides) > 1)
        other = (
            sides[0]._replace(heuristic=None) if brought else Side("g76", sides[0].release, None)
        )
        self.first, self.second = (SidePicker(side, brought) for side in [*sides, other][:2])
        axes = [(name.upper() if len(name) == 1 else name, name) for name in AXES]
        self.x, self.y = dropdown("Across", axes, atlas.x.name), dropdown("Up", axes, atlas.y.name)
        self.detail = dropdown("Tell apart", list(_DETAILS.items()), atlas.detail)
        ranges = [
            (f"{size:,}" + ", every size" * (size <= EVERY_SIZE_UP_TO), size)
            for size in sorted({*_LARGEST, atlas.x.largest})
        ]
        self.largest = dropdown("Sizes up to", ranges, atlas.x.largest)
        self.paths = ipywidgets.HTML().add_class("mgl-details")
        self.arrange(
            ["Problem (the orange point)", self.shape, self.dtype, self.operator, self.activation,
             "Map", self.x, self.y, self.detail, self.largest,
             "Rules", self.first, self.compare, self.second],
            below=[self.paths], measures=False,
        )  # fmt: skip
        shown = (self.compare, "value"), (self.second.layout, "display")
        ipywidgets.dlink(*shown, lambda on: None if on else "none")
        self.pane.on_click(self._clicked)
        for axis in (self.x, self.y):
            axis.observe(self._axis_chosen, "value")
        self.watch(self.shape, self.dtype, self.operator, self.activation, self.detail)
        self.watch(self.largest, self.compare)
        for picker in (self.first, self.second):
            self.watch(picker.rules, picker.trees)
        self.refresh()

    @property
    def problem(self) -> Problem:
        """The point that is marked."""
        operator = dict(zip(_OPERATOR_FIELDS, self.operator.value, strict=True))
        problem = replace(self.shape.value, dtype=self.dtype.value, **operator)
        return with_activation(problem, self.activation.value)

    def csv(self) -> str:
        return self.frame.to_csv(index=False)

    def update(self, work: Work) -> None:
        problem, sides = self.problem, [self.first.side, self.second.side][: 1 + self.compare.value]
        atlas = Atlas(
            problem, sides, self.x.value, self.y.value, self.detail.value, self.largest.value
        )
        self.pane.draw_over(
            (atlas.x, atlas.y, atlas.detail, *atlas.titles),
            lambda figure: drawing.draw_axes(atlas, figure),
            lambda figure: drawing.draw_contents(atlas, figure),
            f"{' and '.join(atlas.titles)}: {drawing.subject(atlas)}",
        )
        self._atlas = atlas
        choices, paths = zip(*(_explained(problem, side) for side in sides), strict=True)
        lines = [f"{title}: {choice}" for title, choice in zip(atlas.titles, choices, strict=True)]
        headline = "\n".join([f"At {problem}. Click the map to move the point.", *lines])
        self.publish(atlas.frame(), self._code(atlas, sides), headline=headline)
        self.paths.value = "".join(
            markup.paragraph(f"The path through the {title}", "heading") + markup.preformatted(path)
            for title, path in zip(atlas.titles, paths, strict=True)
        )
        if any(getattr(problem, s.name) > s.largest for s in (atlas.x, atlas.y) if s.name in SIZES):
            self.note("The point lies beyond the map: raise “Sizes up to” to see it.")

    def clear(self) -> None:
        super().clear()
        self.paths.value = ""

    def _code(self, atlas: Atlas, sides: list[Side]) -> str:
        """The user's trees appear as variables, since no call can be known to give them."""

        def stated(side: Side) -> str:
            trees = self._names[side.heuristic] if side.heuristic else None
            return f"dict(target={side.target!r}, release={side.release!r}, heuristic={trees})"

        used = dict.fromkeys(side.heuristic for side in sides if side.heuristic)
        shown = {"x": atlas.x.name, "y": atlas.y.name, "detail": atlas.detail}
        versus = [f"versus={stated(side)}" for side in sides[1:]]
        return calls.script(
            *(f"# `{self._names[trees]}` is your {trees.name!r}" for trees in used),
            f"problem = {calls.problem_call(atlas.problem)}",
            f"rules = {stated(sides[0])}",
            f"options = {calls.call('dict', *versus, **shown, largest=atlas.x.largest)}",
            "frame = lab.plots.decision_cells(problem, **rules, **options)",
            "lab.plots.decision_map(problem, **rules, **options)",
        )

    def _axis_chosen(self, change: Any) -> None:
        other = self.y if change.owner is self.x else self.x
        with self.changing():
            if other.value == change.new:
                other.value = change.old

    def _clicked(self, _ax: Axes, x: float, y: float) -> None:
        places = ((self._atlas.x, x), (self._atlas.y, y))
        values: dict[str, Any] = {s.name: int(s.values[s.cell(place)]) for s, place in places}
        with self.changing():
            self.activation.value = bool(values.pop("activation", self.activation.value))
            self.shape.value = replace(self.shape.value, **values, name=None)


def _checkbox(description: str, value: bool) -> ipywidgets.Checkbox:
    return ipywidgets.Checkbox(value, **markup.labelled(description))


def _explained(problem: Problem, side: Side) -> tuple[str, str]:
    try:
        decision = heuristics.decide(problem, *side)
    except Unsupported as error:
        return "no answer", str(error)
    return str(decision.config), str(decision)
