"""How ratios of times are averaged."""

import numpy as np
import pandas as pd


def geometric_mean(values: pd.Series) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(values.iloc[0] if len(values) == 1 else np.exp(np.log(values).mean()))
