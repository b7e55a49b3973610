"""The view of notebook 6-8-bit-and-half: speed, error and 8-bit's extra kernels by type."""

from collections.abc import Iterable, Sequence
from functools import partial

import ipywidgets
import pandas as pd

from mali_gemm_lab import plots
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.core.wording import counted
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.ops import accuracy
from mali_gemm_lab.plots import html
from mali_gemm_lab.plots.common.labels import shape_label
from mali_gemm_lab.plots.precision import precision_size, precision_summary, stages_summary
from mali_gemm_lab.sweeps.precision import (
    TYPES,
    UNFUSED,
    UNFUSED_FAMILY,
    as_f32,
    combined,
    own_questions,
    questions,
)
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.sweeps.sources.question import Question
from mali_gemm_lab.sweeps.sources.recording import Recording
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.source_view import SourceView
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.dropdown import dropdown
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker
from mali_gemm_lab.widgets.controls.source_picker import Source, SourcePicker
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker

SHAPES = (Problem(196, 384, 64), Problem(784, 32, 192), Problem(49, 160, 960))  # of MobileNetV2
_RECORDING = "types_cpu"
_MOST_SHAPES = 6


def precision(
    problems: Problem | Iterable[Problem] = SHAPES,
    *,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    device: str | None = None,
    store: StoreChoice = None,
) -> View:
    """f32, f16, 8-bit and 4-bit weights on up to six shapes: speed, error and each 8-bit stage.

    The sliders move the first shape. If you gave no shapes, the other examples then go. The
    remaining arguments are those of `explore`.
    """
    shapes = list(dict.fromkeys(map(as_f32, as_problems(problems))))
    if not 1 <= len(shapes) <= _MOST_SHAPES:
        raise ValueError(f"{len(shapes)} shapes do not fit the picture: give 1 to {_MOST_SHAPES}")
    acl, source = TargetPicker(target, release), SourcePicker(device, store, fallback=_RECORDING)
    return PrecisionView(shapes, acl, source, are_examples=problems is SHAPES)


class PrecisionView(SourceView):
    def __init__(
        self, shapes: list[Problem], acl: TargetPicker, source: SourcePicker, are_examples: bool
    ) -> None:
        super().__init__("types", acl, source)
        self.shape = ShapePicker(shapes[0])
        tooltip = "Other shapes to show and to average with. Ctrl-click one to add or drop it."
        self.kept = ipywidgets.SelectMultiple(rows=3, **layout.labelled("Also show", tooltip))
        self.keep = layout.button("Keep this shape", "Go on showing it when the sliders move.")
        tooltip = "The kind of random numbers in A with which the error is measured."
        self.data = dropdown("Numbers in A", tooltip, accuracy.DATA)
        self._list(shapes[1:])
        self._examples = self.kept.value if are_examples else ()
        self.arrange(
            [self.shape, acl, source],
            folded={
                "A network's layer, and batch": self.shape.more,
                "Show several shapes": [self.keep, self.kept],
                "Data for the error": [self.data],
                **self.settings,
            },
            below=[self.details],
        )
        self.keep.on_click(lambda _: self._list([as_f32(self.shape.value)]))
        self.shape.observe(self._drop_examples, "value")
        self.watch(self.shape, self.kept, self.data)
        self.follow_source()

    def _drop_examples(self, _change: object) -> None:
        """The user's own shape is not to be averaged with some that they never chose."""
        examples, self._examples = self._examples, ()
        self.kept.value = [shape for shape in self.kept.value if shape not in examples]

    def _list(self, shapes: Sequence[Problem]) -> None:
        with self.changing() if self.children else self.hold_sync():
            chosen = tuple(dict.fromkeys([*self.kept.value, *shapes]))
            listed = dict.fromkeys([*(shape for _, shape in self.kept.options), *shapes])
            self.kept.options = [(shape_label(shape), shape) for shape in listed]
            self.kept.value = chosen

    def fit_controls(self, source: Source | None) -> None:
        if isinstance(source, Recording):
            self.shape.offer({source.label: lambda: map(as_f32, source.problems)})
        else:
            self.shape.offer({})

    def update(self, work: Work) -> None:
        source, data = self.chosen_source(work), self.data.value
        shapes = asked = list(dict.fromkeys([as_f32(self.shape.value), *self.kept.value]))
        if len(shapes) > _MOST_SHAPES:
            raise ValueError(f"{len(shapes)} shapes do not fit: choose up to {_MOST_SHAPES}")
        if isinstance(source, Recording):
            if not any(problem.quantized for problem in source.problems):
                raise ValueError(
                    f"{source.name} has no 8-bit rows: choose {_RECORDING} or a device"
                )
            shapes = list(dict.fromkeys(map(source.nearest, asked)))
        choices, stages = questions(shapes, self.acl.value)
        own = own_questions(shapes, choices.acl, source.untuned)
        code = _script(source, shapes, own, choices.acl, data)
        known = [source.known(question) for question in (choices, stages, *own)]
        parts, drawn = [answer.frame for answer in known], (pd.DataFrame(), "")
        points = {point for answer in known for point in (*answer.found, *answer.missing)}
        self.pane.size = precision_size(len(shapes))

        def show(part: int, rows: pd.DataFrame) -> None:
            nonlocal drawn
            parts[part] = rows
            frame = combined(*parts)
            if isinstance(source, DeviceSource):
                frame = source.with_errors(frame, data)
                missing = source.missing_errors(frame, data)
                self._partial = "the errors are not measured" * bool(missing)
                if len(frame) < len(points):
                    self._partial = f"{len(frame):,} of {len(points):,} are measured"
            if frame.empty:
                self.clear()
            elif not frame.equals(drawn[0]) or self._partial != drawn[1]:
                self.publish(frame, code, partial(plots.precision, frame), precision_summary(frame))
                self.details.value = html.paragraph(stages_summary(frame), "text")
                drawn = frame, self._partial

        self.sweep(work, source, choices, partial(show, 0))
        if isinstance(source, Recording):
            notes = [source.lacks(choices, known[0])]
            notes += ["The recording lacks a shape, so its nearest is shown."] * (shapes != asked)
            notes += ["Its errors are for normal data only."] * (data != "normal")
            self.note(" ".join(notes).strip())
            self.bar.tell(counted(len(self.frame), "recorded measurement"), 1)
            return
        for part, question in enumerate(own, start=2):
            self.sweep(work, source, question, partial(show, part))
        if source.missing_errors(combined(*parts), data) and work.may_measure:
            work.settle()
            if failure := source.measure_errors(combined(*parts), data, work, self.bar.tell):
                self.note(f"Some errors are missing: {failure}.")
            show(0, parts[0])
        self.sweep(work, source, stages, partial(show, 1))
        # A later sweep's final may have timed ACL's choices again.
        if len(stored := source.known(choices).frame) == len(parts[0]):
            show(0, stored)
        unfinished = "the errors" if source.missing_errors(combined(*parts), data) else ""
        self.tell_outcome(work, len(self.frame), len(points), unfinished)


def _script(
    source: Source, shapes: list[Problem], own: list[Question], acl: TargetRelease, data: str
) -> str:
    points = "".join(f"    ({calls.problem_call(*q.problems)}, '{q.configs[0]}'),\n" for q in own)
    choices = calls.sweep_call(source, acl, "problems", "[]")
    stages = calls.sweep_call(source, acl, "[p for p in problems if p.quantized]", "unfused")
    errors = []
    if isinstance(source, DeviceSource):
        errors = [
            "frame = " + calls.call("lab.ops.with_errors", "frame", data=data, device=source.name)
        ]
    return calls.script(
        "import pandas as pd",
        "from dataclasses import replace",
        "",
        calls.problems_line(shapes, "shapes"),
        f"problems = [replace(shape, dtype=dtype) for shape in shapes for dtype in {TYPES}]",
        "unfused = " + calls.call("lab.space", repr(UNFUSED_FAMILY), **UNFUSED),
        f"choices = {choices}",
        f"own = [\n{points}]",
        f"others = [{stages}]",
        f"others += [{calls.sweep_call(source, acl, 'p', 'config')} for p, config in own]",
        "others = [rows[~rows.acl_choice] for rows in others]",
        "frame = pd.concat([choices, *others], ignore_index=True)",
        *errors,
        "lab.plots.precision(frame)",
    )
