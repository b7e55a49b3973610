"""A control for a space of configs: a family, a range for each size, and a choice for the rest."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import ipywidgets
import pandas as pd
import traitlets

from mali_gemm_lab import families
from mali_gemm_lab.core.config import format_value
from mali_gemm_lab.widgets.markup import labelled
from mali_gemm_lab.widgets.pickers import dropdown, set_options

LOCAL_SIZES = [None, "0x0x0", "8x1x1", "4x4x1", "8x8x1", "2x16x1", "16x4x1"]
_USUAL_FAMILIES = ("reshaped_only_rhs", "lowp_reshaped_only_rhs")
_FIRST_RANGES = {"m0": (1, 8), "n0": (4, 16), "k0": (4, 4)}
_WORDS = {None: "default", False: "off", True: "on"}

Choices = dict[str, list[Any]]


def _choices(family: str, texts: Any = None) -> Choices:
    """Each parameter's values among these configs; by default, in the family's search space."""
    configs = _search_space(family) if texts is None else families.as_configs(texts)
    rows = [config.parameters() for config in configs]
    choices = {
        name: sorted({row[name] for row in rows}, key=lambda value: (value is not None, value))
        for name in rows[0]
    }
    swept = [size and format_value(size) for size in choices["lws"]]
    choices["lws"] = list(dict.fromkeys([*LOCAL_SIZES, *swept])) if texts is None else swept
    return choices


@cache
def _search_space(family: str) -> list[Any]:
    return families.space(family)


class SpacePicker(ipywidgets.VBox):
    """`value` is (family, {parameter: values}): the arguments of `lab.space`."""

    value = traitlets.Tuple()

    def __init__(self, dtype: str, family: str | None = None) -> None:
        self.family = dropdown("Family", [])
        super().__init__([self.family])
        self.controls: dict[str, Any] = {}
        self.choices: Choices = {}
        self._recorded: pd.DataFrame | None = None
        self._listing = False
        self.offer(dtype)
        if family is not None:
            name = families.family_named(family).family
            if name not in self.family.options:
                raise ValueError(f"{name} does not run {dtype}: use one of {self.family.options}")
            self.family.value = name
            self._list_parameters()
        self.family.observe(self._list_parameters, "value")

    def offer(self, dtype: str, recorded: pd.DataFrame | None = None) -> None:
        """List the families that run `dtype`; with `recorded` rows, only what those have."""
        names = [
            name
            for name, family in families.all_families().items()
            if dtype in family.dtypes and family.kernel_files and len(family.declared()) > 1
        ]
        self._recorded = None
        if recorded is not None:
            rows = recorded[(recorded["dtype"] == dtype) & recorded["family"].isin(names)]
            if len(rows):
                self._recorded, names = rows, sorted(set(rows["family"]))
        self._listing = True
        set_options(self.family, names, *_USUAL_FAMILIES)
        self._listing = False
        self._list_parameters()

    def select(self, **values: Any) -> None:
        """Set parameters: to one value, or to (lowest, highest) for a size."""
        for name, value in values.items():
            is_range = isinstance(self.controls[name], ipywidgets.SelectionRangeSlider)
            ends = value if isinstance(value, tuple) else (value, value)
            self.controls[name].value = ends if is_range else (value,)

    def widen(self, name: str) -> None:
        """Take all of a parameter's values, if only one is taken."""
        if name in self.controls and len(self.value[1][name]) == 1:
            control, values = self.controls[name], self.choices[name]
            is_range = isinstance(control, ipywidgets.SelectionRangeSlider)
            control.value = (values[0], values[-1]) if is_range else tuple(values)

    def _list_parameters(self, _change: Any = None) -> None:
        if self._listing:
            return
        family, texts = self.family.value, None
        if self._recorded is not None:
            # A value that only ACL's choice had would be a row of holes.
            rows = self._recorded[self._recorded["family"] == family]
            swept = rows[~rows["acl_choice"]]
            texts = (swept if len(swept) else rows)["config"].unique()
        before = self.value[1] if self.value and self.value[0] == family else {}
        self.choices = _choices(family, texts)
        plain = families.config(family).parameters()
        old, self.controls = self.controls, {}
        for name, values in self.choices.items():
            self.controls[name] = _control(name, values, plain[name], before)
            self.controls[name].observe(self._changed, "value")
        self.children = [self.family, *self.controls.values()]
        for control in old.values():
            control.close()
        self._changed()

    def _changed(self, _change: Any = None) -> None:
        values = {}
        for name, control in self.controls.items():
            if isinstance(control, ipywidgets.SelectionRangeSlider):
                values[name] = self.choices[name][control.index[0] : control.index[1] + 1]
            else:
                values[name] = list(control.value)
        self.value = (self.family.value, values)


def _control(name: str, values: list[Any], plain: Any, before: Mapping[str, list[Any]]) -> Any:
    kept = [value for value in before.get(name, []) if value in values]
    usual = plain if plain in values else values[0]
    if len(values) > 1 and all(type(value) is int for value in values):
        low, high = _FIRST_RANGES.get(name, (usual, usual))
        taken = kept or [value for value in values if low <= value <= high] or [usual]
        return ipywidgets.SelectionRangeSlider(
            options=values, value=(taken[0], taken[-1]), **labelled(name.upper())
        )
    options = [(_WORDS[v] if v is None or type(v) is bool else str(v), (v,)) for v in values]
    options += [("both" if len(values) == 2 else "all", tuple(values))] * (len(values) > 1)
    chosen = tuple(kept) if tuple(kept) in [value for _, value in options] else (usual,)
    return dropdown(name, options, chosen)
