"""The controls for one parameter of a family: a range while it is an axis, and else a menu."""

from collections.abc import Sequence
from typing import Any

import ipywidgets

from mali_gemm_lab.families.support.descriptions import parameter_words, value_in_words
from mali_gemm_lab.widgets.base.layout import labelled
from mali_gemm_lab.widgets.controls.dropdown import dropdown

LIKE_ACL = "like ACL's choice"
_FIRST_RANGES = {"m0": (1, 8), "n0": (4, 16)}


class ParameterPicker:
    """Each control keeps its value while the other is shown."""

    def __init__(self, name: str, offered: list[Any], given: Sequence[Any] = ()) -> None:
        """The controls start at the values that were `given`, if any."""
        self.offered, self._given = offered, given
        label, tooltip = parameter_words(name)
        options = [(LIKE_ACL, ()), *((value_in_words(value), (value,)) for value in offered)]
        options += [("the fastest of all", tuple(offered))] * (len(offered) > 1)
        listed = tuple(given) in [values for _, values in options]
        options += [("as you gave", tuple(given))] * (not listed)
        self.menu = dropdown(label, tooltip, options, tuple(given))
        self.range: Any = None
        if len(offered) > 1 and all(type(value) is int for value in offered):
            low, high = _FIRST_RANGES.get(name, (offered[0], offered[-1]))
            taken = given or [value for value in offered if low <= value <= high] or offered
            self._first = taken[0], taken[-1]
            self.range = ipywidgets.SelectionRangeSlider(
                options=offered, value=self._first, **labelled(label, tooltip)
            )

    def on_axis(self, through: Sequence[Any]) -> list[Any]:
        """The axis gains the value `through`, if one is given and the user has not cut it off."""
        if self.range is None:
            return list(dict.fromkeys([*(self._given or self.offered), *through]))
        low, high = self.range.value
        untouched = (low, high) == self._first and not self._given
        within = [value for value in self.offered if low <= value <= high]
        return sorted({*within, *(v for v in through if untouched or low <= v <= high)})

    def off_axis(self, like_acl: Any) -> list[Any]:
        return list(self.menu.value) or [like_acl]
