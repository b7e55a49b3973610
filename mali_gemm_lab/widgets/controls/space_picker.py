"""A control for a space of configs: a family, a range for each size, and a choice for the rest."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import ipywidgets
import pandas as pd
import traitlets

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config, format_value
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.base.layout import labelled
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options

_OFFERED_LWS = [None, "0x0x0", "8x1x1", "4x4x1", "8x8x1", "2x16x1", "16x4x1"]
_FIRST_RANGES = {"m0": (1, 8), "n0": (4, 16), "k0": (4, 4)}
_OWN_BLOCKS = [1, 2, 4, 8, 16]
_WORDS = {None: "default", False: "off", True: "on"}

Values = dict[str, list[Any]]


def _values_among(configs: Iterable[Config], any_lws: bool) -> Values:
    """Each parameter's values among these configs."""
    rows = [config.parameters() for config in configs]
    values: Values = {
        name: sorted({row.get(name) for row in rows}, key=lambda value: (value is not None, value))
        for name in dict.fromkeys(name for row in rows for name in row)
    }
    swept = [size and format_value(size) for size in values["lws"]]
    values["lws"] = list(dict.fromkeys([*_OFFERED_LWS, *swept])) if any_lws else swept
    return values


@cache
def _search_space(family: type[Config]) -> list[Config]:
    """A user's kernel declares none, so it gets the block sizes that its source names."""
    if issubclass(family, CustomConfig):
        named = [name for name in _FIRST_RANGES if re.search(rf"\b{name.upper()}\b", family.source)]
        return families.space(family, **dict.fromkeys(named, _OWN_BLOCKS))
    return families.space(family)


def _typical(configs: Sequence[Config]) -> Config:
    """The one with the commonest values: a family's defaults need not make a config that runs."""
    counts = Counter(item for config in configs for item in config.parameters().items())
    return max(configs, key=lambda config: sum(counts[i] for i in config.parameters().items()))


class SpacePicker(ipywidgets.VBox):
    """`value` is (family, {parameter: values}): the arguments of `lab.space`."""

    value = traitlets.Tuple()

    def __init__(self, dtype: str, family: str | None = None, given: Sequence[Config] = ()) -> None:
        """The values in the `given` configs take the place of their families' search spaces."""
        self._given = given
        self.family = dropdown("Family", [])
        super().__init__([self.family])
        self.controls: dict[str, Any] = {}
        self.offered: Values = {}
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
        names = [name for name, family in families.all_families().items() if dtype in family.dtypes]
        self._recorded = None
        if recorded is not None:
            rows = recorded[(recorded["dtype"] == dtype) & recorded["family"].isin(names)]
            if len(rows):
                self._recorded, names = rows, sorted(set(rows["family"]))
        self._listing = True
        set_options(self.family, names, families.usual_family(dtype).family)
        self._listing = False
        self._list_parameters()

    @property
    def call(self) -> str:
        """Python for the configs. Defaults are left out, unless that would change them."""
        family, values = self.value
        plain, whole = families.config(family).parameters(), families.space(family, **values)
        every = {name: taken[0] if len(taken) == 1 else taken for name, taken in values.items()}
        stated = {name: value for name, value in every.items() if value != plain.get(name)}
        enough = stated and families.space(family, **stated) == whole
        return calls.call("lab.space", repr(family), **(stated if enough else every))

    def select(self, **values: Any) -> None:
        """Set parameters: to one value, or to (lowest, highest) for a size."""
        for name, value in values.items():
            is_range = isinstance(self.controls[name], ipywidgets.SelectionRangeSlider)
            ends = value if isinstance(value, tuple) else (value, value)
            self.controls[name].value = ends if is_range else (value,)

    def best_axes(self) -> list[str]:
        """The parameters as axes, best first: N0 and M0, sizes with many values, `lws` last."""

        def rank(name: str) -> tuple[bool, bool, bool, bool, int]:
            values = self.offered[name]
            return len(values) < 2, name == "lws", name != "n0", name != "m0", -len(values)

        return sorted(self.offered, key=rank)

    def widen(self, name: str) -> None:
        """Take all of a parameter's values, if only one is taken."""
        if name in self.controls and len(self.value[1][name]) == 1:
            control, values = self.controls[name], self.offered[name]
            is_range = isinstance(control, ipywidgets.SelectionRangeSlider)
            control.value = (values[0], values[-1]) if is_range else tuple(values)

    def _list_parameters(self, _change: Any = None) -> None:
        if self._listing:
            return
        family = self.family.value
        kind = families.family_named(family)
        given = [config for config in self._given if config.family == family]
        configs = given or _search_space(kind)
        if self._recorded is not None:
            # A value that only ACL's choice had would be a row of holes.
            rows = self._recorded[self._recorded["family"] == family]
            swept = rows[~rows["acl_choice"]]
            given, configs = [], families.as_configs((swept if len(swept) else rows)["config"])
        self.offered = _values_among(configs, any_lws=self._recorded is None)
        before = _values_among(given, any_lws=False) if given else {}
        if self.value and self.value[0] == family:
            before = self.value[1]
        plain = (kind() if kind.in_acl else _typical(configs)).parameters()
        old, self.controls = self.controls, {}
        for name, values in self.offered.items():
            self.controls[name] = _control(name, values, plain.get(name), before)
            self.controls[name].observe(self._changed, "value")
        self.children = [self.family, *self.controls.values()]
        for control in old.values():
            control.close()
        self._changed()

    def _changed(self, _change: Any = None) -> None:
        values = {}
        for name, control in self.controls.items():
            if isinstance(control, ipywidgets.SelectionRangeSlider):
                values[name] = self.offered[name][control.index[0] : control.index[1] + 1]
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
