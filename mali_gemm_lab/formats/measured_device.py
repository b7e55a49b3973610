"""Whose times go into a file for ACL: one device's, and whether that is the Mali meant."""

import warnings

import pandas as pd

from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.device import names_a_mali
from mali_gemm_lab.heuristics.acl.targets import gpu_name, is_that_mali


def check_one_setup(choices: pd.DataFrame, needs_target: bool = True) -> None:
    setups = choices[list(SETUP_COLUMNS)].drop_duplicates()
    if setups.empty:
        raise ValueError("there are no results to export: run a sweep first")
    if len(setups) > 1:
        listed = "; ".join(", ".join(setup) for setup in setups.head(4).to_numpy())
        raise ValueError(
            f"these results mix {len(setups)} setups ({listed}): "
            "keep the rows of one device, driver and protocol"
        )
    if needs_target and not choices["target"].iloc[0]:
        raise ValueError("a tuner file is for one GPU: give a target, such as g610")


def foreign_times(device: str, target: str | None, release: str) -> str:
    """A warning, unless `device` is the Mali meant."""
    if names_a_mali(device) and (not target or is_that_mali(device, target, release)):
        return ""
    mali = f"a {gpu_name(target)}" if target else "any Mali"
    return (
        f"THESE ARE TIMES OF {device}, NOT OF {mali.upper()}. What is fastest there may be slow on "
        "the Mali: measure on the board before you rely on this"
    )


def warn_if_foreign(device: str, target: str, release: str) -> None:
    if warning := foreign_times(device, target, release):
        warnings.warn(warning, stacklevel=3)
