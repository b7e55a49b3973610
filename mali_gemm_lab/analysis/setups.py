"""The devices, drivers and protocols in a frame, whose times are never pooled."""

import pandas as pd

from mali_gemm_lab.analysis.current_rows import case_numbers, current_rows, oldest_first
from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS


def setups(frame: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Each device, driver and protocol in a frame, by a label."""
    found = frame[list(SETUP_COLUMNS)].drop_duplicates().to_dict("records")
    return {
        f"{s['device']}, driver {s['driver'] or '?'}, protocol {s['protocol'] or '?'}": s
        for s in found
    }


def rows_of_setup(frame: pd.DataFrame, setup: dict[str, str]) -> pd.DataFrame:
    """The rows that belong to one of `setups(frame)`."""
    return frame[(frame[list(setup)] == pd.Series(setup)).all(axis=1)]


def one_setup(frame: pd.DataFrame, side: str) -> pd.DataFrame:
    """The rows that still count, of a frame that must hold one device, driver and protocol."""
    frame = results_frame(frame)
    if frame.empty:
        raise ValueError(f"{side} has no rows: run a sweep, or choose other results")
    if len(found := setups(frame)) > 1:
        raise ValueError(
            f"{side} mixes {len(found)} setups, whose times are never pooled "
            f"({'; '.join(list(found)[:4])}): keep the rows of one device, driver and protocol"
        )
    return current_rows(oldest_first(frame), case_numbers(frame))
