"""The view of f32, f16 and 8-bit on the same shapes: speed, error and 8-bit's extra kernels."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import ipywidgets
import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.heuristics.acl import kernel_types
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.ops import accuracy
from mali_gemm_lab.plots.common.panels import shape_label
from mali_gemm_lab.plots.precision import precision as draw_precision
from mali_gemm_lab.plots.precision import size as precision_size
from mali_gemm_lab.plots.precision import summary
from mali_gemm_lab.processes.failures import Failed
from mali_gemm_lab.sweeps.local.runner import BUILD_LIMIT_S, local_runner
from mali_gemm_lab.sweeps.local.worker import Worker
from mali_gemm_lab.sweeps.settings import StoreChoice
from mali_gemm_lab.widgets.base import calls, markup
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.view import View
from mali_gemm_lab.widgets.controls.pickers import RulesPicker, ShapePicker, dropdown
from mali_gemm_lab.widgets.controls.source_picker import (
    DeviceSource,
    Question,
    Recording,
    Source,
    SourcePicker,
)

SHAPES = (Problem(196, 384, 64), Problem(784, 32, 192), Problem(49, 160, 960))  # of MobileNetV2
_TYPES = ("f32", "f16", "qasymm8")
# This family runs the output stage as a launch of its own, which ACL's usual choice fuses.
_UNFUSED_FAMILY = families.acl_family(kernel_types.NATIVE, "qasymm8").family
_UNFUSED: dict[str, Any] = {"m0": 4, "n0": 4, "k0": 16, "dot8": [False, True]}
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
    """ACL's f32, f16 and 8-bit kernels on up to six shapes: speed, error, and each 8-bit stage.

    The sliders move the first shape. The other arguments are those of `explore`.
    """
    shapes = list(dict.fromkeys(map(_as_f32, as_problems(problems))))
    if not 1 <= len(shapes) <= _MOST_SHAPES:
        raise ValueError(f"{len(shapes)} shapes do not fit the picture: give 1 to {_MOST_SHAPES}")
    return Precision(shapes, target, release, device, store)


def questions(shapes: Sequence[Problem], target: str, release: str) -> tuple[Question, Question]:
    """ACL's choice in each type; then the 8-bit stages, with and without dot8."""
    typed = [replace(shape, dtype=dtype) for shape in shapes for dtype in _TYPES]
    unfused = families.space(_UNFUSED_FAMILY, **_UNFUSED)
    return (
        Question(typed, [], target, release),
        Question([problem for problem in typed if problem.quantized], unfused, target, release),
    )


class Precision(View):
    def __init__(
        self,
        shapes: list[Problem],
        target: str | None,
        release: str,
        device: str | None,
        store: StoreChoice,
    ) -> None:
        super().__init__("types")
        self.shape, self.rules = ShapePicker(shapes[0]), RulesPicker(target, release)
        self.kept = ipywidgets.SelectMultiple(rows=4, **markup.labelled("Also show"))
        self.keep = ipywidgets.Button(description="Keep this shape", layout={"width": "auto"})
        self.data = dropdown("Left operand", accuracy.DATA)
        self._list(shapes[1:])
        self._errors: dict[tuple[str, str], dict[Point, accuracy.Errors]] = {}
        self.source = SourcePicker(device, store, fallback=_RECORDING)
        self.arrange(
            ["Shapes", self.shape, self.keep, self.kept, "Device and rules", self.source,
             self.rules, "Data for the error", self.data],
        )  # fmt: skip
        self.keep.on_click(lambda _: self._list([_as_f32(self.shape.value)]))
        self.watch(self.shape, self.kept, self.rules, self.data)
        self.source.observe(self._offer, "value")
        self._offer()

    def _list(self, shapes: Sequence[Problem]) -> None:
        with self.changing() if self.children else self.hold_sync():
            chosen = tuple(dict.fromkeys([*self.kept.value, *shapes]))
            listed = dict.fromkeys([*(shape for _, shape in self.kept.options), *shapes])
            self.kept.options = [(shape_label(shape), shape) for shape in listed]
            self.kept.value = chosen

    def _offer(self, _change: Any = None) -> None:
        with self.changing():
            source = self.source.value
            if isinstance(source, Recording):
                self.shape.offer({source.label: lambda: map(_as_f32, source.problems)})
            elif source is not None:
                self.shape.offer({})
                self.rules.adopt(source.info)

    def update(self, work: Work) -> None:
        source, data = self.source.source(work), self.data.value
        shapes = asked = list(dict.fromkeys([_as_f32(self.shape.value), *self.kept.value]))
        if len(shapes) > _MOST_SHAPES:
            raise ValueError(f"{len(shapes)} shapes do not fit: choose up to {_MOST_SHAPES}")
        if isinstance(source, Recording):
            if not any(problem.quantized for problem in source.problems):
                raise ValueError(
                    f"{source.name} has no 8-bit rows: choose {_RECORDING} or a device"
                )
            shapes = list(dict.fromkeys(map(source.nearest, asked)))
        choices, stages = questions(shapes, *self.rules.value)
        code = _script(source, shapes, choices, stages, data)
        parts = [source.known(choices), source.known(stages)]
        errors = self._errors.setdefault((source.label, data), {})
        self.pane.size = precision_size(len(shapes))
        drawn = pd.DataFrame()

        def show(part: int = 0, rows: pd.DataFrame | None = None) -> None:
            nonlocal drawn
            if rows is not None:
                parts[part] = rows
            stages_only = parts[1][~parts[1]["acl_choice"]]  # the choices are in both answers
            if not (filled := [rows for rows in (parts[0], stages_only) if len(rows)]):
                return self.clear()
            frame = pd.concat(filled, ignore_index=True)
            if isinstance(source, DeviceSource):
                frame = accuracy.attach_errors(frame, errors, data)
            if not frame.equals(drawn):
                self.publish(
                    frame, code, lambda figure: draw_precision(frame, figure),
                    summary(frame),
                )  # fmt: skip
                drawn = frame
            return None

        self.sweep(work, source, choices, lambda rows: show(0, rows))
        if isinstance(source, DeviceSource):
            self._find_errors(work, source, parts[0], errors, data, show)
        self.sweep(work, source, stages, lambda rows: show(1, rows))
        if isinstance(source, Recording):
            notes = [source.lacks(choices, parts[0])]
            notes += [f"{source.name} lacks a shape, so its nearest is shown."] * (shapes != asked)
            notes += ["Its errors are for normal data only."] * (data != "normal")
            self.note(" ".join(notes).strip())
            self.bar.tell(f"{len(self.frame):,} recorded points", 1)
        else:
            # A final among the stages may have timed ACL's 8-bit choices again.
            if len(stored := source.known(choices)) == len(parts[0]):
                show(0, stored)
            in_both = source.count(replace(stages, configs=[]))
            total = source.count(choices) + source.count(stages) - in_both
            lacks_errors = not set(accuracy.chosen_points(parts[0]).values()) <= set(errors)
            self.tell_outcome(work, len(self.frame), total, "the errors" * lacks_errors)

    def _find_errors(
        self,
        work: Work,
        source: DeviceSource,
        frame: pd.DataFrame,
        errors: dict[Point, accuracy.Errors],
        data: str,
        show: Callable[[], None],
    ) -> None:
        """In a process of its own, which Stop can end, and while nothing else is being timed."""
        missing = [p for p in accuracy.chosen_points(frame).values() if p not in errors]
        if not missing or not work.measure or work.due:
            return
        work.settle()
        worker = Worker(source.name)
        try:
            with local_runner(source.name, work).reserved(work):
                for done, point in enumerate(missing):
                    self.bar.tell(f"Errors: {done} of {len(missing)}", done / len(missing))
                    work.check()
                    errors[point] = worker.call(
                        BUILD_LIMIT_S, work, accuracy.product_errors, *point, data, source.name
                    )
        except Failed as failure:
            self.note(f"Some errors are missing: {str(failure) or 'the driver hung'}.")
        finally:
            worker.child.close()
        show()


def _as_f32(problem: Problem) -> Problem:
    return replace(problem, dtype="f32", op="gemm", adj_lhs=False, adj_rhs=False)


def _script(
    source: Source, shapes: list[Problem], choices: Question, stages: Question, data: str
) -> str:
    errors = []
    if isinstance(source, DeviceSource):
        errors = [
            "frame = " + calls.call("lab.ops.with_errors", "frame", data=data, device=source.name)
        ]
    return calls.script(
        "import pandas as pd",
        "from dataclasses import replace",
        "",
        "shapes = [",
        *(f"    {calls.problem_call(shape)}," for shape in shapes),
        "]",
        f"problems = [replace(shape, dtype=dtype) for shape in shapes for dtype in {_TYPES}]",
        "unfused = " + calls.call("lab.space", repr(_UNFUSED_FAMILY), **_UNFUSED),
        f"choices = {source.call(choices, 'problems', '[]')}",
        f"stages = {source.call(stages, '[p for p in problems if p.quantized]', 'unfused')}",
        "frame = pd.concat([choices, stages[~stages.acl_choice]], ignore_index=True)",
        *errors,
        "lab.plots.precision(frame)",
    )
