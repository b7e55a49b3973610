"""The controls for what a heatmap shows of Mesa's compiler."""

from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.compiler.recorded import RECORDED_TARGETS
from mali_gemm_lab.compiler.targets import GPU_IDS
from mali_gemm_lab.core.wording import listed
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots.heatmap.wording import FIGURE_NAMES
from mali_gemm_lab.widgets.base import layout
from mali_gemm_lab.widgets.controls.dropdown import dropdown

_COLOUR = "The measured speed, or a count from Mesa's open-source Mali compiler. Arm's may differ."
_BORDERS = (
    "Mark the blocks that need so many registers that the Mali runs fewer threads, or spills."
)


class OverlayPicker(ipywidgets.VBox):
    """`value` is (what to colour by, whether to draw the borders)."""

    value = traitlets.Tuple()

    def __init__(self) -> None:
        options = [("Speed", "gflops"), *((label, name) for name, label in FIGURE_NAMES.items())]
        self.colour = dropdown("Colour by", _COLOUR, options)
        self.borders = layout.checkbox("Register borders", _BORDERS, False)
        super().__init__([self.colour, self.borders], value=("gflops", False))
        self._ticked = False  # the user's own choice, which comes back with the speed
        self.colour.observe(self._recoloured, "value")
        self.borders.observe(self._changed, "value")

    def _recoloured(self, _change: Any) -> None:
        # A map that is coloured by a compiler's figure always has the borders.
        self.borders.disabled = self.colour.value != "gflops"
        self.borders.value = self.borders.disabled or self._ticked
        self._changed()

    def _changed(self, _change: Any = None) -> None:
        if not self.borders.disabled:
            self._ticked = self.borders.value
        self.value = (self.colour.value, self.borders.value or self.borders.disabled)

    def keywords(self, target: str) -> tuple[dict[str, Any], str]:
        """The keywords for `heatmap`, and a note if they give less than was asked for."""
        value, borders = self.value
        if not borders:
            return {}, ""
        lacking = "there are no borders" if value == "gflops" else "this shows the speed"
        if target not in GPU_IDS:
            has = listed(list(map(gpu_name, GPU_IDS)))
            return {}, f"Mesa's compiler has no {gpu_name(target)}, so {lacking}. It has the {has}."
        if target not in RECORDED_TARGETS and not installation.installed():
            return {}, (
                f"No figures are recorded for the {gpu_name(target)}, so {lacking}. Choose the "
                f"{' or '.join(map(gpu_name, RECORDED_TARGETS))}, or set the compiler up with "
                f"`{installation.INSTALL_COMMAND}`."
            )
        return ({} if value == "gflops" else {"value": value}) | {"stats": True}, ""
