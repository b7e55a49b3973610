"""Tell when a run's times scatter too much to be trusted, and the likely cause."""

import pandas as pd

from mali_gemm_lab.analysis.verdicts import timed_rows

# The 80th percentile of a quiet device's samples is within a few per cent of the 20th.
NOISY_SPREAD = 1.5
_FEWEST_SAMPLES = 3
_SWINGING_CLOCK = 1.1


def noise_warning(frame: pd.DataFrame) -> str:
    """Two sentences about the rows of one device, or nothing if they are steady enough."""
    rows = timed_rows(frame)
    rows = rows[rows["samples"].fillna(_FEWEST_SAMPLES) >= _FEWEST_SAMPLES]
    spreads = (rows["time_p80_us"] / rows["time_p20_us"]).dropna()
    if spreads.empty or (spread := spreads.median()) < NOISY_SPREAD:
        return ""
    return (
        f"The times are noisy: a config's slow launches typically took {spread:.1f} times as long "
        f"as its fast ones. {_likely_cause(rows)}"
    )


def _likely_cause(rows: pd.DataFrame) -> str:
    if rows["throttled"].any():
        return "The likely cause is heat, as the device was throttled: let it cool."
    clocks = rows["clock_mhz"].dropna()
    governors = sorted(set(rows["governor"]) - {"", "performance"})
    if governors and (clocks.empty or clocks.max() > _SWINGING_CLOCK * clocks.min()):
        return (
            f"The likely cause is the governor {governors[0]}, which changes the clock: set it to "
            "performance, and close other programs."
        )
    return "The likely cause is a busy machine: close other programs that use the CPU or the GPU."
