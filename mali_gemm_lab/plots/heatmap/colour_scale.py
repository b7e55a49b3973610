"""The colour of a value, which is the same in a picture and in a view."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Colormap, LogNorm, Normalize

_LOG_SCALE_FROM = 50  # the ratio of the largest value to the smallest
_FULL_SCALES = {"registers": 64}
# Looking a map up by its name makes a copy, which takes longer than colouring a grid.
_SPEED, _TIME, _FIGURE = (colormaps[name] for name in ("viridis", "viridis_r", "cividis"))


def lower_is_better(value: str) -> bool:
    return value.endswith(("_us", "_ms", "_s"))


def colour_scale(values: Sequence[float], name: str, is_figure: bool) -> tuple[Colormap, Normalize]:
    """Bright is always good. A compiler's figure is neither good nor bad, so it has other hues."""
    low, high = min(values, default=0), max(values, default=1)
    if is_figure:
        return _FIGURE, Normalize(0, max(high, _FULL_SCALES.get(name, 1)))
    logarithmic = low > 0 and high / low >= _LOG_SCALE_FROM
    colours = _TIME if lower_is_better(name) else _SPEED
    return colours, (LogNorm if logarithmic else Normalize)(low, high)


def ink_on(colour: Any) -> str:
    light = np.dot(np.power(colour[:3], 2.2), (0.2126, 0.7152, 0.0722)) > 0.2
    return "black" if light else "white"
