"""The controls for a model: a built-in workload, a file or an upload, its type and its sizes."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab import formats
from mali_gemm_lab.core.errors import MissingDimensions
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import NUMPY_TYPES, Problem, as_problems
from mali_gemm_lab.formats.cltuner.reader import is_tuner_file
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.plots import html
from mali_gemm_lab.widgets.base import calls, layout
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.uploads import on_disk, upload_button, warnings_into

_AS_RECORDED = (
    "A recording holds each layer as a bare product, with every convolution in im2col form. ACL "
    "runs some layers in other ways: choose a device to time those."
)


class WorkloadPicker(ipywidgets.VBox):
    """`value` changes whenever `read` would give other layers. `notes` shows its warnings."""

    value = traitlets.Tuple()

    def __init__(self, workload: PathLike | Iterable[Problem], upload: str, hint: str) -> None:
        # By name in the menu: what `lab.workload` takes, an upload's bytes, or problems.
        self._models: dict[str, str | bytes | list[Problem]] = {
            name: name for name in formats.workload_names()
        }
        if isinstance(workload, str | os.PathLike):
            name = os.fspath(workload)
            self._models[name] = name
        else:
            self._models[name := "my model"] = as_problems(workload)
        self.menu = dropdown("Workload", list(self._models), name)
        self.upload, self.dims, self.notes = upload_button(upload), DimsPicker(), ipywidgets.HTML()
        self.dtype = dropdown("Type", ["as listed", *NUMPY_TYPES])
        self.fast_math = layout.checkbox("ACL's fast math", False)
        super().__init__(
            [self.menu, self.upload, layout.hint(hint), self.dims, self.dtype, self.fast_math]
        )
        self.is_tuner_file = False  # of the file that was last read
        self.menu.observe(self._another_model, "value")
        self.upload.observe(self._uploaded, "value")
        for control in (self.dims, self.dtype, self.fast_math):
            control.observe(self._changed, "value")
        self._changed()

    def file(self, notes: list[str]) -> AbstractContextManager[PathLike]:
        """The chosen model's path or name. An upload is on disk for as long as this is open."""
        name, held, *_ = self.value
        return on_disk(name, held, notes) if isinstance(held, bytes) else nullcontext(name)

    def read(self, acl: TargetRelease | None = None) -> tuple[list[Problem], str]:
        """The products that ACL runs or, without `acl`, the plain ones; and Python for them."""
        name, held, dtype, _, fast_math = self.value
        self.notes.value, self.is_tuner_file = "", False
        given: dict[str, Any] = {"dtype": dtype} if dtype in NUMPY_TYPES else {}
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
            with self.file(notes) as path, warnings_into(notes):
                problems = formats.workload(path, **given)
                self.is_tuner_file = is_tuner_file(as_path(path))
        except MissingDimensions as error:
            self.dims.ask(missing := error.names)
            raise ValueError(
                f"{name} has dynamic dimensions: under Model, give a size to {', '.join(missing)}"
            ) from None
        if acl is None and any(problem.mac_share for problem in problems):
            notes.append(_AS_RECORDED)
        self.notes.value = "".join(html.paragraph(note, "note") for note in notes)
        if isinstance(held, bytes):  # a script could not find an upload
            return problems, calls.problems_line(problems)
        return problems, f"problems = {calls.call('lab.workload', repr(held), **given)}"

    def _changed(self, _change: object = None) -> None:
        name = self.menu.value
        self.value = (
            name,
            self._models[name],
            self.dtype.value,
            self.dims.value,
            self.fast_math.value,
        )

    def _another_model(self, _change: object = None) -> None:
        self.dims.forget()
        self._changed()

    def _uploaded(self, change: Any) -> None:
        for file in change.new:
            name = file["name"] + " (uploaded)" * (file["name"] in formats.workload_names())
            self._models[name] = bytes(file["content"])
            with self.hold_trait_notifications():
                set_options(self.menu, list(self._models))
                self.menu.value = name
                self._another_model()  # a new file may have the old one's name


class DimsPicker(ipywidgets.VBox):
    """A box for each dynamic dimension of one model. `value` is the texts that are filled in."""

    value = traitlets.Dict()

    def __init__(self) -> None:
        super().__init__()
        self.boxes: dict[str, ipywidgets.Text] = {}

    def ask(self, names: list[str]) -> None:
        for name in names:
            if name not in self.boxes:
                box = ipywidgets.Text(
                    placeholder="size", continuous_update=False, **layout.labelled(name)
                )
                box.style.description_width = "170px"
                box.observe(self._typed, "value")
                self.boxes[name] = box
        self.children = list(self.boxes.values())

    def forget(self) -> None:
        self.boxes, self.children, self.value = {}, [], {}

    def sizes(self) -> dict[str, int]:
        for name, text in self.value.items():
            if not text.isdecimal():
                raise ValueError(f"{name} is {text!r}: give a whole number, such as 128")
        return {name: int(text) for name, text in self.value.items()}

    def _typed(self, _change: object) -> None:
        self.value = {name: text for name, box in self.boxes.items() if (text := box.value.strip())}
