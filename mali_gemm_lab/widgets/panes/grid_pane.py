"""A heatmap that the browser draws, so that it keeps up with a slider."""

from collections.abc import Callable

import traitlets

from mali_gemm_lab.widgets.panes.scripted import Scripted


class GridPane(Scripted, script="grid.js"):
    """`value` is a `SliceHtml`. `on_click` gets the text of the config that was clicked."""

    value = traitlets.Unicode().tag(sync=True)

    def __init__(self, on_click: Callable[[str], object]) -> None:
        super().__init__()
        self.click = on_click
        self.on_msg(lambda _widget, message, _buffers: on_click(message["config"]))
