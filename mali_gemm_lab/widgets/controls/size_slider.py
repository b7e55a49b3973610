"""The control for one of M, N, K and batch."""

import math
from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab.widgets.base.layout import labelled

LARGEST_SIZE = 65_536
SIZE_WORDS = {
    "m": ("Rows (M)", "The rows of the result C = A × B, such as the pixels of a layer's output."),
    "n": ("Columns (N)", "The columns of the result C = A × B, such as a layer's output channels."),
    "k": ("Sum length (K)", "How many products are added up for each cell of the result."),
    "batch": ("Batch", "How many products of this shape are computed in one launch."),
}
_STEPS_PER_DOUBLING = 4


class SizeSlider(ipywidgets.HBox):
    """A size from 1 to 65,536: a logarithmic slider, and a box for the exact number."""

    value = traitlets.Int(1)

    def __init__(self, name: str, value: int = 1, largest: int = LARGEST_SIZE) -> None:
        """`name` is one of SIZE_WORDS."""
        description, tooltip = SIZE_WORDS[name]
        if not 1 <= value <= largest:
            raise ValueError(f"{name}={value} is off the slider: use 1 to {largest:,}")
        # 1, 2, 3 ... 8, 10, 12, 14, 16, 20 ...: round numbers, as layers have.
        shifts = range(largest.bit_length())
        steps = range(_STEPS_PER_DOUBLING, 2 * _STEPS_PER_DOUBLING)
        sizes = {(step << shift) // _STEPS_PER_DOUBLING for shift in shifts for step in steps}
        self._stops = sorted(size for size in sizes if size <= largest)
        self.slider = ipywidgets.IntSlider(
            max=len(self._stops) - 1, readout=False, **labelled(description, tooltip)
        )
        self.slider.layout.flex = "1"
        self.entry = ipywidgets.BoundedIntText(
            1, min=1, max=largest, tooltip=tooltip, layout={"width": "68px"}
        )
        super().__init__([self.slider, self.entry])
        self.add_class(f"mgl-size-{name}")
        self.slider.observe(self._slid, "value")
        self.observe(lambda _: setattr(self.slider, "value", self._nearest_stop()), "value")
        traitlets.link((self, "value"), (self.entry, "value"))
        self.value = value

    @traitlets.validate("value")
    def _bounded(self, proposal: Any) -> int:
        return min(max(proposal.value, 1), self.entry.max)

    def _nearest_stop(self) -> int:
        distances = [abs(math.log(stop / self.value)) for stop in self._stops]
        return distances.index(min(distances))

    def _slid(self, change: Any) -> None:
        if change.new != self._nearest_stop():
            self.value = self._stops[change.new]
