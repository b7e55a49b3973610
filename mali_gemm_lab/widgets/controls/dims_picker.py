"""The controls for the sizes that a model's file leaves open."""

import ipywidgets
import traitlets

from mali_gemm_lab.widgets.base import layout

_TOOLTIP = "The model leaves this size open. Give the one with which you will run it."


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
                    placeholder="size", continuous_update=False, **layout.labelled(name, _TOOLTIP)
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
