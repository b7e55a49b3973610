"""How times are averaged, and when two of them count as equal."""

import numpy as np
import pandas as pd


def geometric_mean(values: pd.Series) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(values.iloc[0] if len(values) == 1 else np.exp(np.log(values).mean()))


def spreads_overlap(a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
    """Row by row, whether the ranges from the 20th to the 80th percentile overlap."""
    a_low, a_high, b_low, b_high = (
        rows[end].fillna(rows["time_us"])
        for rows in (a, b)
        for end in ("time_p20_us", "time_p80_us")
    )
    return (a_low <= b_high) & (b_low <= a_high)
