"""The controls for what a heatmap shows of Mesa's compiler."""

from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.compiler.recorded import RECORDED_TARGETS
from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.plots.heatmap.wording import FIGURE_NAMES
from mali_gemm_lab.widgets.base import layout
from mali_gemm_lab.widgets.controls.dropdown import dropdown


class OverlayPicker(ipywidgets.VBox):
    """`value` is (what to colour by, whether to draw the borders)."""

    value = traitlets.Tuple()

    def __init__(self) -> None:
        options = [("GFLOPS", "gflops"), *((label, name) for name, label in FIGURE_NAMES.items())]
        self.colour = dropdown("Colour by", options)
        self.borders = layout.checkbox("Occupancy and spill borders", True)
        super().__init__([self.colour, self.borders], value=("gflops", True))
        for control in self.children:
            control.observe(self._changed, "value")

    def _changed(self, _change: Any) -> None:
        # A map that is coloured by a compiler's figure always has the borders.
        self.borders.disabled = self.colour.value != "gflops"
        self.value = (self.colour.value, self.borders.value or self.borders.disabled)

    def keywords(self, target: str) -> tuple[dict[str, Any], str]:
        """The keywords for `heatmap`, and a note if they give less than was asked for."""
        value, borders = self.value
        if not borders:
            return {}, ""
        lacking = "there are no borders" if value == "gflops" else "this shows GFLOPS"
        if target not in GPU_IDS:
            has = ", ".join(GPU_IDS)
            return {}, f"Mesa's compiler has no {target}, so {lacking}. It has {has}."
        if target not in RECORDED_TARGETS and not installation.installed():
            return {}, (
                f"No figures are recorded for {target}, so {lacking}. Choose "
                f"{' or '.join(RECORDED_TARGETS)}, or run `{installation.INSTALL_COMMAND}`."
            )
        return ({} if value == "gflops" else {"value": value}) | {"stats": True}, ""
