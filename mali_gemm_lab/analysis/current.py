"""Which rows still count when a frame holds several sweeps."""

import pandas as pd

from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.problem import PROBLEM_FIELDS


def case_numbers(frame: pd.DataFrame) -> pd.Series:
    """A number for each case, a problem on one setup, in order of appearance. Times compare only
    within a case."""
    return frame.groupby([*SETUP_COLUMNS, *PROBLEM_FIELDS], sort=False).ngroup()


def oldest_first(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows with no date come first, and those with equal dates keep their order."""
    dates = pd.to_datetime(frame["measured_at"], format="ISO8601", utc=True, errors="coerce")
    return frame.loc[dates.sort_values(kind="stable", na_position="first").index]


def current_rows(rows: pd.DataFrame, cases: pd.Series) -> pd.DataFrame:
    """Of rows sorted oldest first, each point's newest, from its family's newest source."""
    cases = cases.loc[rows.index]
    newest_source = rows["kernel_hash"].groupby([cases, rows["family"]]).transform("last")
    points = pd.DataFrame({"case": cases, "config": rows["config"]})
    points = points[rows["kernel_hash"] == newest_source].drop_duplicates(keep="last")
    return rows.loc[points.index].sort_index()
