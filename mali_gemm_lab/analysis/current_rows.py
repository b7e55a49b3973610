"""Which rows still count when a frame holds several sweeps."""

import pandas as pd

from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.families import code_part


def case_numbers(frame: pd.DataFrame) -> pd.Series:
    """A number for each case, a problem on one setup, in order of appearance. Times compare only
    within a case."""
    return frame.groupby([*SETUP_COLUMNS, *PROBLEM_FIELDS], sort=False).ngroup()


def oldest_first(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows with no date come first, and those with equal dates keep their order."""
    dates = pd.to_datetime(frame["measured_at"], format="ISO8601", utc=True, errors="coerce")
    return frame.loc[dates.sort_values(kind="stable", na_position="first").index]


def code_parts(hashes: pd.Series) -> pd.Series:
    """Of each `kernel_hash`, the part that tells its family's source."""
    return hashes.map(code_part)


def current_rows(rows: pd.DataFrame, cases: pd.Series) -> pd.DataFrame:
    """Of rows sorted oldest first, each point's newest, from its family's newest source."""
    cases = cases.loc[rows.index]
    sources = code_parts(rows["kernel_hash"])
    newest_source = sources.groupby([cases, rows["family"]]).transform("last")
    points = pd.DataFrame({"case": cases, "config": rows["config"]})
    points = points[sources == newest_source].drop_duplicates(keep="last")
    return rows.loc[points.index].sort_index()
