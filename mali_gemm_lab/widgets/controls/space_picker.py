"""The controls for a heatmap's configs: two axes, and the rest as in ACL's choice."""

import threading
from collections.abc import Sequence
from typing import Any

import ipywidgets
import pandas as pd
import traitlets

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.families.support.descriptions import parameter_words
from mali_gemm_lab.sweeps.family_menu import FamilyMenu, Values
from mali_gemm_lab.widgets.controls.dropdown import dropdown, set_options
from mali_gemm_lab.widgets.controls.parameter_picker import LIKE_ACL, ParameterPicker

Pickers = dict[str, ParameterPicker]


class SpacePicker(ipywidgets.VBox):
    """`value` counts the user's changes, and `through` gives the configs."""

    value = traitlets.Int()

    def __init__(self, dtype: str, family: str | None = None, given: Sequence[Config] = ()) -> None:
        """The values in the `given` configs take the place of their families' search spaces."""
        self.family = dropdown(*parameter_words("family"), [])
        self.x = dropdown("Across", "The setting that changes from column to column.", [])
        self.y = dropdown("Up", "The setting that changes from row to row.", [])
        super().__init__([self.family, self.x, self.y])
        self._given, self._lock, self._listing = given, threading.RLock(), False
        self._axes_asked: list[str] = []
        self._panels: dict[str, tuple[FamilyMenu, Pickers]] = {}
        self._recorded: pd.DataFrame | None = None
        self.offer(dtype)
        if family is not None:
            if (name := families.family_named(family).family) not in self._names:
                raise ValueError(f"{name} does not run {dtype}: use one of {self._names}")
            self.family.value = name
        self.family.observe(self._changed, "value")
        for axis in (self.x, self.y):
            axis.observe(self._axis_chosen, "value")

    def offer(self, dtype: str, recorded: pd.DataFrame | None = None) -> None:
        """List the families that run `dtype`; with `recorded` rows, only what those have."""
        names = [name for name, family in families.all_families().items() if dtype in family.dtypes]
        if recorded is not None:
            recorded = recorded[(recorded["dtype"] == dtype) & recorded["family"].isin(names)]
            names = sorted(set(recorded["family"])) or names
            recorded = recorded if len(recorded) else None
        with self._lock:
            if recorded is not None or self._recorded is not None:
                self._panels = {}
            self._dtype, self._names, self._recorded, self._listed = dtype, names, recorded, ""
            self._listing = True
            set_options(self.family, [(LIKE_ACL, ""), *((name, name) for name in names)])
            self._listing = False

    @property
    def op(self) -> str | None:
        """The operator of the family that the user has chosen, if any."""
        return families.family_named(self.family.value).op if self.family.value else None

    def through(self, choice: Config | None, op: str) -> tuple[str, Values, str, str]:
        """The arguments of `lab.space` for a slice through `choice`, and then its x and y."""
        with self._lock:
            liked = [
                self.family.value,
                choice and choice.family,
                families.usual_family(self._dtype, op).family,
            ]
            family = next(name for name in (*liked, *self._names) if name in self._names)
            menu, pickers = self._list(family)
            axes, anchor = (self.x.value, self.y.value), menu.nearest(choice).parameters()
            # In a recording, a value that only ACL's choice has would be a row of holes.
            exact = choice is not None and choice.family == family and self._recorded is None
            values = {
                name: picker.on_axis([anchor[name]] if exact else [])
                if name in axes
                else picker.off_axis(anchor.get(name))
                for name, picker in pickers.items()
            }
            return family, values, *axes

    def _list(self, family: str) -> tuple[FamilyMenu, Pickers]:
        """Show this family's controls. It keeps the axes that the user chose, if it has them."""
        if family not in self._panels:
            menu = FamilyMenu(family, self._given, self._recorded)
            pickers = {
                n: ParameterPicker(n, v, menu.given.get(n, ())) for n, v in menu.offered.items()
            }
            for picker in pickers.values():
                for control in filter(None, (picker.menu, picker.range)):
                    control.observe(self._changed, "value")
            self._panels[family] = menu, pickers
        menu, pickers = self._panels[family]
        if family != self._listed:
            names = [*menu.best_axes(), *["family"] * (len(pickers) < 2)]
            axes = self._axes_asked if set(self._axes_asked) <= set(names) else []
            self._listing, self._listed = True, family
            for control, name in zip((self.x, self.y), axes or names, strict=False):
                set_options(control, [(parameter_words(one)[0], one) for one in names])
                control.value = name
            self._listing = False
            self._arrange()
        return menu, pickers

    @property
    def pickers(self) -> Pickers:
        return self._panels[self._listed][1] if self._listed else {}

    def _arrange(self) -> None:
        axes = {self.x.value: self.x, self.y.value: self.y}
        pairs = [
            (axis, name in self.pickers and self.pickers[name].range) for name, axis in axes.items()
        ]
        others = [picker.menu for name, picker in self.pickers.items() if name not in axes]
        self.children = [*filter(None, sum(pairs, ())), self.family, *others]

    def _axis_chosen(self, change: Any) -> None:
        with self._lock:
            if self._listing:
                return
            other = self.y if change.owner is self.x else self.x
            self._listing = True
            if other.value == change.new:
                other.value = change.old
            self._listing, self._axes_asked = False, [self.x.value, self.y.value]
            self._arrange()
        self._changed()

    def _changed(self, _change: Any = None) -> None:
        with self._lock:  # another thread may be listing, and this change is then not its own
            if self._listing:
                return
        self.value += 1
