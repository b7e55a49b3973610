"""See what Arm Compute Library picks for a matrix product, how good that is, and change it."""

from importlib import import_module
from typing import Any

from mali_gemm_lab.core.activation import Activation
from mali_gemm_lab.core.errors import ConfigRefused, NoDevice, Unsupported
from mali_gemm_lab.core.layers import Conv
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.requant import Requant
from mali_gemm_lab.families import config, custom_family, space

# These load on first use, so that importing the lab starts neither matplotlib nor a driver.
_PACKAGES = ("analysis", "formats", "heuristics", "ops", "plots", "widgets")
_FUNCTIONS = {
    "compile_stats": "compiler.stats",
    "decide": "heuristics",
    "device": "backends.devices",
    "devices": "backends.opencl",
    "gain": "analysis.gain.gain",
    "learn": "analysis",
    "lower": "heuristics.acl.lowering.lower",
    "regret": "analysis",
    "results": "store",
    "sweep": "sweeps.grid_sweep",
    "tune": "sweeps.tune.tune",
    "workload": "formats",
}

__all__ = [
    "Activation",
    "ConfigRefused",
    "Conv",
    "NoDevice",
    "Problem",
    "Requant",
    "Unsupported",
    "config",
    "custom_family",
    "space",
]
__all__ += [*_PACKAGES, *_FUNCTIONS]


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _FUNCTIONS:
        return getattr(import_module(f"{__name__}.{_FUNCTIONS[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
