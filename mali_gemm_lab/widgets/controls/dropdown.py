"""Dropdowns that line up in a sidebar, and whose options can change."""

from collections.abc import Sequence
from typing import Any

import ipywidgets

from mali_gemm_lab.widgets.base.layout import labelled


def dropdown(description: str, options: Any, value: Any = None) -> ipywidgets.Dropdown:
    chosen = {} if value is None else {"value": value}
    return ipywidgets.Dropdown(options=options, **chosen, **labelled(description))


def set_options(control: ipywidgets.Dropdown, options: Sequence[Any], *preferred: Any) -> None:
    """Change a dropdown's plain options. It keeps its value if it can, else takes a preferred."""
    wanted = [value for value in (control.value, *preferred, *options) if value in options]
    if tuple(options) != control.options:
        with control.hold_sync():
            control.options = tuple(options)
            control.value = wanted[0] if wanted else None
