"""Two sets of results, point by point: what got slower or faster beyond the noise."""

import pandas as pd

from mali_gemm_lab.analysis.current_rows import code_parts
from mali_gemm_lab.analysis.schema import POINT_COLUMNS
from mali_gemm_lab.analysis.setups import one_setup
from mali_gemm_lab.analysis.verdicts import by_spreads, timed_rows
from mali_gemm_lab.core.verdict import FASTER, NOISY, SAME, SLOWER
from mali_gemm_lab.core.wording import counted, listed

BROKEN, MENDED, FAILING = "broken", "mended", "failing"
_WORDS = {
    SLOWER: ("is slower", "are slower"),
    FASTER: ("is faster", "are faster"),
    SAME: ("is the same", "are the same"),
    NOISY: ("is too noisy to tell", "are too noisy to tell"),
    BROKEN: ("no longer runs", "no longer run"),
    MENDED: ("runs only now", "run only now"),
    FAILING: ("runs on neither side", "run on neither side"),
}
_POINT = list(POINT_COLUMNS)


def changes(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """A row for each config and problem that both frames have, whatever their devices.

    Each frame holds one device, driver and protocol. `speedup` is `before_us / after_us`, and
    `low` and `high` are its bounds. `outcome` is `faster`, `slower`, `same` or `noisy` for a point
    with two times, and otherwise `broken`, `mended` or `failing`.
    """
    return changes_between(one_setup(before, "A"), one_setup(after, "B"))


def changes_between(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """`changes`, for rows that have been through `one_setup`."""
    pairs = pd.merge(*(rows[_POINT].assign(row=rows.index) for rows in (before, after)), on=_POINT)
    old = before.loc[pairs["row_x"]].reset_index(drop=True)
    new = after.loc[pairs["row_y"]].reset_index(drop=True)
    ran, runs = (rows.index.isin(timed_rows(rows).index) for rows in (old, new))
    judged = by_spreads(old[ran & runs], new[ran & runs], len(pairs)).reindex(new.index)
    without_two = pd.Series(FAILING, new.index).mask(ran, BROKEN).mask(runs, MENDED)
    return new[[*_POINT, "name"]].assign(
        outcome=judged["verdict"].where(ran & runs, without_two).astype(str),
        before_us=old["time_us"].where(ran),
        after_us=new["time_us"].where(runs),
        **judged[["speedup", "low", "high"]],
        kernel_changed=_kernel_changed(old, new),
        reason=(new["status"] + ": " + new["reason"]).str.removesuffix(": ").mask(runs, ""),
    )


def _kernel_changed(old: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """One source is planned differently for each device, so across two only the source counts."""
    if old[["device", "driver"]].equals(new[["device", "driver"]]):
        return old["kernel_hash"] != new["kernel_hash"]
    return code_parts(old["kernel_hash"]) != code_parts(new["kernel_hash"])


def regressions(table: pd.DataFrame, percent: float) -> pd.DataFrame:
    """The points that no longer run, or are clearly slower and take over `percent` more time."""
    over = table["after_us"] > table["before_us"] * (1 + percent / 100)
    return table[(table["outcome"] == BROKEN) | ((table["outcome"] == SLOWER) & over)]


def changes_summary(table: pd.DataFrame, later: str, earlier: str) -> str:
    if table.empty:
        return f"No config was measured on the same shape in both {earlier} and {later}."
    found = table["outcome"].value_counts()
    parts = [counted(found[name], *words) for name, words in _WORDS.items() if name in found]
    common = counted(len(table), "measurement")
    return f"In {later} against {earlier}, of {common} in common, {listed(parts)}."
