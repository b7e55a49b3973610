"""Short labels as outlines: a collection of hundreds draws as fast as a few Text artists."""

from functools import lru_cache
from typing import Any

import numpy as np
from matplotlib.path import Path
from matplotlib.textpath import TextPath

_DIGIT_MIDDLE = 0.36  # of the font's size


@lru_cache(maxsize=8192)
def outline(text: str) -> Path:
    """`text` at size 1, centred on the origin."""
    path = TextPath((0, 0), text, size=1)
    points = np.asarray(path.vertices)
    return Path(points - (points[:, 0].max() / 2, _DIGIT_MIDDLE), path.codes)


def moved(path: Path, scale: Any, to: tuple[float, float], upright: bool = False) -> Path:
    points = np.asarray(path.vertices)
    return Path((points[:, ::-1] * (-1, 1) if upright else points) * scale + to, path.codes)
