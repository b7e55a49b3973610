"""Dropdowns that line up in a sidebar, and whose options can change."""

from collections.abc import Sequence
from typing import Any

import ipywidgets

from mali_gemm_lab.widgets.base.layout import labelled


def dropdown(
    description: str, tooltip: str, options: Any, value: Any = None
) -> ipywidgets.Dropdown:
    chosen = {} if value is None else {"value": value}
    return ipywidgets.Dropdown(options=options, **chosen, **labelled(description, tooltip))


def set_options(control: ipywidgets.Dropdown, options: Sequence[Any], *preferred: Any) -> None:
    """Change a dropdown's values, or its pairs of a label and a value.

    It keeps its value if it can, and otherwise takes a preferred one.
    """
    values = [option[1] if isinstance(option, tuple) else option for option in options]
    wanted = [value for value in (control.value, *preferred, *values) if value in values]
    if tuple(options) != control.options:
        with control.hold_sync():
            control.options = tuple(options)
            control.value = wanted[0] if wanted else None
