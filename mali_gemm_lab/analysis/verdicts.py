"""Whether one row's time is faster than another's beyond the noise, and which rival leads."""

import json
from statistics import NormalDist

import numpy as np
import pandas as pd

from mali_gemm_lab.core.verdict import DOUBT, FASTER, verdict

# A tie is `same` if its interval is within this factor. The percentiles of single samples lie
# further apart than the bounds that a final puts on their median.
CLOSE_IN_A_FINAL, CLOSE_BY_SPREADS = 1.1, 1.3
# How far off a time may be that has too few samples for a spread, or that no final has confirmed.
UNKNOWN_NOISE = 1.5
_FEWEST_FOR_A_SPREAD, _FEWEST_FOR_ITS_OWN_SPREAD = 3, 30
# For normal noise: a median's standard error, as a share of the spread of one sample.
_MEDIAN_ERROR = 1.25 / 1.68
_FIGURES = ["config", "time_us", "time_p20_us", "time_p80_us", "samples", "speedups", "measured_at"]


def timed_rows(rows: pd.DataFrame) -> pd.DataFrame:
    return rows[(rows["status"] == "ok") & (rows["time_us"] > 0)]


def by_spreads(base: pd.DataFrame, rivals: pd.DataFrame, tries: int) -> pd.DataFrame:
    """Row by row, for times that were taken apart: `speedup`, `low`, `high` and `verdict`.

    `tries` is how many comparisons have a chance to mislead: the luckiest of many looks better.
    """
    (base_low, base_us, base_high), (rival_low, rival_us, rival_high) = map(_spread, (base, rivals))
    speedup = base_us / rival_us
    # On a disturbed machine, a whole run of samples can be off by as much as they scatter.
    noise = np.maximum(base_high / base_low, rival_high / rival_low)
    noise = np.where(noise > CLOSE_BY_SPREADS, noise, 1)
    noise = np.maximum(noise, np.where(_is_scant(base) | _is_scant(rivals), UNKNOWN_NOISE, 1))
    errors = -NormalDist().inv_cdf(DOUBT / 2 / max(tries, 1))
    noise = np.fmax(noise, np.exp(errors * np.hypot(_error(base), _error(rivals))))
    low = np.minimum(base_low / rival_high, speedup / noise)
    high = np.maximum(base_high / rival_low, speedup * noise)
    found = verdict(low, speedup, high, CLOSE_BY_SPREADS)
    columns = {"speedup": speedup, "low": low, "high": high, "verdict": found}
    return pd.DataFrame(columns, rivals.index)


def verdicts(rows: pd.DataFrame, base_of: pd.Series) -> pd.DataFrame:
    """Judge rivals against their bases, by a final between the two where there was one.

    `base_of` gives a row of `rows` for each rival, and is indexed by the rival's. Besides the
    columns of `by_spreads` there are `base`, `unconfirmed` and `lead`, by which `leaders` ranks.
    """
    base, rivals = (rows.loc[index, _FIGURES] for index in (base_of.to_numpy(), base_of.index))
    table = by_spreads(base, rivals, max(base_of.value_counts(), default=1))
    speedup, low, high = (table[name].to_numpy(copy=True) for name in ("speedup", "low", "high"))
    together = base["measured_at"].to_numpy() == rivals["measured_at"].to_numpy()
    paired = np.zeros(len(table), bool)
    cells, names = rivals["speedups"].to_numpy(), base["config"].to_numpy()
    for place in np.flatnonzero(cells != ""):
        ends = _bounds(cells[place], names[place])
        # Times that were edited, or averaged with others, have left their bounds behind.
        if ends and (ends[0] <= speedup[place] <= ends[1] or not together[place]):
            paired[place], (low[place], high[place]) = True, ends
    # Of many configs, some beat a final's times only because the machine was quieter then.
    unconfirmed = ~paired & base_of.isin(base_of[paired]).to_numpy()
    low = np.where(unconfirmed & (speedup > 1), np.minimum(low, speedup / UNKNOWN_NOISE), low)
    found = verdict(low, speedup, high, np.where(paired, CLOSE_IN_A_FINAL, CLOSE_BY_SPREADS))
    second_hand = unconfirmed | (paired & ~together)
    return table.assign(
        low=np.minimum(low, speedup),
        high=np.maximum(high, speedup),
        verdict=found,
        base=base_of,
        unconfirmed=unconfirmed,
        lead=np.where(second_hand, np.minimum(low, speedup), speedup),
    )


def leaders(judged: pd.DataFrame) -> pd.DataFrame:
    """Of `verdicts`, each base's clear winner; failing that, its strongest rival."""
    beaten = judged["verdict"] != FASTER
    keys = (-judged["lead"], beaten & judged["unconfirmed"], beaten)
    return judged.iloc[np.lexsort(keys)].drop_duplicates("base")


def _spread(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    low, middle, high = rows[["time_p20_us", "time_us", "time_p80_us"]].to_numpy(float).T
    assumed = CLOSE_IN_A_FINAL**0.25  # a row that gives no spread is not free of noise
    low, high = np.where(low > 0, low, middle / assumed), np.where(high > 0, high, middle * assumed)
    return np.minimum(low, middle), middle, np.maximum(high, middle)


def _error(rows: pd.DataFrame) -> np.ndarray:
    """The standard error of each log time. A few samples can lie close together by chance."""
    low, _, high = _spread(rows)
    spread, samples = np.log(high / low), rows["samples"].to_numpy(float, na_value=np.nan)
    if (few := samples < _FEWEST_FOR_ITS_OWN_SPREAD).any():
        spread[few] = np.maximum(spread[few], np.median(spread[few]))
        # The percentiles of a few samples lie nearer each other than the true ones.
        spread[few] *= (samples[few] + 1) / np.maximum(samples[few] - 1, 2)
    return _MEDIAN_ERROR * spread / np.sqrt(np.maximum(samples, 1))


def _is_scant(rows: pd.DataFrame) -> np.ndarray:
    return rows["samples"].to_numpy(float, na_value=np.nan) < _FEWEST_FOR_A_SPREAD


def _bounds(cell: str, config: str) -> tuple[float, float] | None:
    try:
        if (ends := json.loads(cell).get(config)) is None:
            return None
        low, high = map(float, ends)
    except (AttributeError, TypeError, ValueError):
        raise ValueError(
            f"speedups={cell[:60]!r} is not JSON of configs and bounds: keep what the lab wrote, "
            "or empty that column"
        ) from None
    return low, high
