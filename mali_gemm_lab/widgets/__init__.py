"""The notebooks' views. Each function returns a `View`: show it, and read its `.frame`."""

from importlib import import_module
from typing import Any

# By module. They load on first use, so that a child process can list devices without Jupyter.
_PUBLIC = {
    "View": "base.view",
    "explore": "views.explore",
    "decisions": "views.decisions",
    "inside": "views.inside",
    "race": "views.race",
    "model": "views.model",
    "thresholds": "views.thresholds",
    "precision": "views.precision",
    "compare": "views.compare",
    "tune": "views.tune",
}

__all__ = [*_PUBLIC]


def __getattr__(name: str) -> Any:
    if name in _PUBLIC:
        return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
