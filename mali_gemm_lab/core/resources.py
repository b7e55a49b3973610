"""Where the files that ship with the lab are, and where it keeps those that it makes."""

import os
from importlib.resources import files
from pathlib import Path

import platformdirs

HOME_VARIABLE = "MALI_GEMM_LAB_HOME"


def resource(*parts: str) -> Path:
    """A path under `kernels`, `data`, `notebooks` or `docs`."""
    package = Path(str(files("mali_gemm_lab")))
    # A wheel has these folders inside the package; a checkout has them beside it.
    in_wheel = package / "_shipped"
    return (in_wheel if in_wheel.is_dir() else package.parent).joinpath(*parts)


def home() -> Path:
    """The folder of the default store and the caches. It may not exist yet."""
    chosen = os.environ.get(HOME_VARIABLE)
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("mali_gemm_lab")
