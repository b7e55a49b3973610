"""The controls for one convolution of a built-in network, or for one that the user gave."""

from typing import Any

import ipywidgets
import traitlets

from mali_gemm_lab.core.layers import Conv
from mali_gemm_lab.formats.networks import network_files, read_network
from mali_gemm_lab.widgets.base import layout
from mali_gemm_lab.widgets.controls.dropdown import dropdown

_OWN = "my layer"
_FIRST_NETWORK = "resnet50"


def fast_math_box() -> ipywidgets.Checkbox:
    tooltip = "A switch of ACL that allows a faster, less exact method for more convolutions."
    return layout.checkbox("ACL's fast math", tooltip, False)


class LayerPicker(ipywidgets.VBox):
    """`value` is the layer, or None, and whether ACL's fast math is on."""

    value = traitlets.Tuple()

    def __init__(self, own: Conv | None = None) -> None:
        self._networks = {_OWN: [own]} if own else {}
        for name in network_files():
            if convs := [layer for layer in read_network(name) if isinstance(layer, Conv)]:
                self._networks[name] = list(dict.fromkeys(convs))
        self.network = dropdown(
            "Network",
            "A network whose convolutions are listed below.",
            list(self._networks),
            _OWN if own else _FIRST_NETWORK,
        )
        self.layer = dropdown(
            "Convolution",
            "The point moves to the product that ACL makes of it.",
            self._options(),
            own,
        )
        self.fast_math = fast_math_box()
        super().__init__([self.network, self.layer, self.fast_math], value=(own, False))
        self.network.observe(self._list_layers, "value")
        for control in (self.layer, self.fast_math):
            control.observe(self._changed, "value")

    def clear(self) -> None:
        self.layer.index = 0

    def _options(self) -> list[tuple[str, Conv | None]]:
        layers = self._networks[self.network.value]
        return [("none", None), *((layer.name or str(layer), layer) for layer in layers)]

    def _list_layers(self, _change: Any) -> None:
        self.layer.options = self._options()
        self.layer.index = 1

    def _changed(self, _change: Any) -> None:
        self.value = (self.layer.value, self.fast_math.value)
