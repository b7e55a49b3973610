"""The controls for a model: a built-in network or a user's file, its type and its sizes."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import formats
from mali_gemm_lab.core.errors import MissingDimensions
from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.core.problem import Problem, as_problems
from mali_gemm_lab.core.wording import listed
from mali_gemm_lab.formats.cltuner.reader import is_tuner_file
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.plots import html
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.controls.chosen_file import ChosenFile
from mali_gemm_lab.widgets.controls.dims_picker import DimsPicker
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.file_picker import FilePicker
from mali_gemm_lab.widgets.controls.layer_picker import fast_math_box
from mali_gemm_lab.widgets.controls.shape_picker import TYPE_TOOLTIP, type_options

_KINDS = "an ONNX or TFLite model, a CSV with the columns m, n and k, or ACL's tuner file"
_AS_RECORDED = (
    "A recording holds each convolution as one plain matrix product. ACL runs some layers in other "
    "ways: choose a device to time those."
)


class WorkloadPicker(ipywidgets.VBox):
    """`value` changes whenever `read` would give other layers. `more` has the rarer controls."""

    value = traitlets.Tuple()

    def __init__(self, workload: PathLike | Iterable[Problem], upload: str) -> None:
        self._models: dict[str, ChosenFile | list[Problem]] = {
            name: ChosenFile(name) for name in formats.workload_names()
        }
        if isinstance(workload, str | os.PathLike):
            name = os.fspath(workload)
            self._models[name] = ChosenFile(name)
        else:
            self._models[name := "my model"] = as_problems(workload)
        tooltip = "A network that ships with the lab, or a file that you have given."
        self.menu = dropdown("Model", tooltip, list(self._models), name)
        self.file, self.dims = FilePicker(upload, _KINDS, self._take), DimsPicker()
        self.notes = ipywidgets.HTML()
        self.dtype = dropdown(
            "Number type", TYPE_TOOLTIP, [("as in the model", ""), *type_options()]
        )
        self.fast_math = fast_math_box()
        self.more = [self.dtype, self.fast_math]
        super().__init__([self.menu, self.file, self.dims])
        self.tuner_file: ChosenFile | None = None  # the file that was last read, if it is one
        self.menu.observe(self._another_model, "value")
        for control in (self.dims, self.dtype, self.fast_math):
            control.observe(self._changed, "value")
        self._changed()

    def read(self, acl: TargetRelease | None = None) -> tuple[list[Problem], str]:
        """The products that ACL runs or, without `acl`, the plain ones; and Python for them."""
        held, dtype, _, fast_math = self.value
        self.notes.value, self.tuner_file = "", None
        given: dict[str, Any] = {"dtype": dtype} if dtype else {}
        if isinstance(held, list):
            problems = [replace(problem, **given) for problem in held]
            return problems, calls.problems_line(problems)
        notes: list[str] = []
        if sizes := self.dims.sizes():
            given["dims"] = sizes
        if acl:
            given |= {"target": acl.target, "release": acl.release}
            given |= {"fast_math": True} if fast_math else {}
        try:
            problems = _problems_in(held, notes, **given)
        except MissingDimensions as error:
            self.dims.ask(error.names)
            raise ValueError(
                f"{held.name} has dynamic dimensions: in the boxes under Model, give a size to "
                f"{listed(error.names)}"
            ) from None
        self.tuner_file = held if is_tuner_file(held.path) else None
        if acl is None and any(problem.mac_share for problem in problems):
            notes.append(_AS_RECORDED)
        self.notes.value = "".join(html.paragraph(note, "note") for note in notes)
        if held.uploaded:  # a script could not find it
            return problems, calls.problems_line(problems)
        return problems, f"problems = {calls.call('lab.workload', repr(held.name), **given)}"

    def _take(self, file: ChosenFile) -> None:
        with suppress(MissingDimensions):  # the view asks for those
            _problems_in(file, [])
        name = file.name + " (uploaded)" * (file.uploaded and file.name in formats.workload_names())
        self._models[name] = file
        with self.hold_trait_notifications():
            set_options(self.menu, list(self._models))
            self.menu.value = name
            self._another_model()  # a new file may have the old one's name

    def _changed(self, _change: object = None) -> None:
        held = self._models[self.menu.value]
        self.value = (held, self.dtype.value, self.dims.value, self.fast_math.value)

    def _another_model(self, _change: object = None) -> None:
        self.dims.forget()
        self._changed()


def _problems_in(file: ChosenFile, notes: list[str], **keywords: Any) -> list[Problem]:
    """What was typed may also be a built-in name or a shape."""
    with file.reading(notes) as path:
        return formats.workload(path if file.uploaded else file.name, **keywords)
