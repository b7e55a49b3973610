"""The gain of one problem, or of a line of shapes, in a sentence."""

import pandas as pd

from mali_gemm_lab.analysis.contest import NOT_MEASURED, NOT_SEARCHED
from mali_gemm_lab.analysis.gain.gain import Gain, gain
from mali_gemm_lab.analysis.statistics import geometric_mean
from mali_gemm_lab.analysis.switches import Switch
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.core.verdict import FASTER, NOISY, SAME
from mali_gemm_lab.core.wording import counted, duration, factor, listed
from mali_gemm_lab.families.support.descriptions import contrasted, in_words
from mali_gemm_lab.heuristics.acl.targets import gpu_name
from mali_gemm_lab.plots.common import gain_series

_TIE = "The two are equally fast"
_NO_GAIN = {
    SAME: "Nothing measured is faster beyond the noise.",
    NOISY: "The times are too noisy to tell whether another config is faster.",
    NOT_SEARCHED: "No other config has been timed.",
}


def of_one_problem(frame: pd.DataFrame) -> str:
    """How far ACL's choice is from the best config in a frame of one problem."""
    if not (frame["status"] == "ok").any():
        return ""
    row = gain(frame).table.iloc[0]
    choice, best = f"ACL's choice for a {gpu_name(row['target'])}", duration(row["best_us"])
    if row["outcome"] == NOT_MEASURED:
        why = row["reason"].partition(": add it")[0]
        return (
            f"{choice} has no time ({why}). The best, {in_words(row['best_config'])}, takes {best}."
        )
    winner = contrasted(row["heuristic_config"], row["best_config"])[1]
    verdict = _NO_GAIN.get(row["outcome"]) or (
        f"Switching to {winner} cuts that to {best} ({factor(row['speedup'])} as fast)."
    )
    takes = f"{choice} takes {duration(row['heuristic_us'])} on {frame['device'].iloc[0]}."
    return f"{takes} {verdict}{_of_emulation(row.to_frame().T)}"


def of_shapes(gained: Gain) -> str:
    """How often and how badly ACL's choice loses."""
    timed = gained.table[gained.table["outcome"] != NOT_MEASURED]
    if timed.empty:
        return ""
    found, shapes = timed["outcome"].value_counts(), counted(len(timed), "shape")
    if found.get(NOT_SEARCHED) == len(timed):
        return f"Only ACL's choice has been timed, on {shapes}."
    open_ones = {
        NOISY: ("is too noisy to tell", "are too noisy to tell"),
        NOT_SEARCHED: ("has no rival yet", "have no rival yet"),
    }
    parts = [counted(found[name], *words) for name, words in open_ones.items() if name in found]
    rest = f" Of the shapes, {listed(parts)}." if parts else ""
    if FASTER not in found:
        return f"Nothing measured beats ACL's choice beyond the noise on {shapes}.{rest}"
    worst, device = timed.loc[timed["speedup"].idxmax()], gained.rows["device"].iloc[0]
    means = [
        f"the {one.label} is {factor(geometric_mean(ratios))}"
        for one in gain_series.series(timed)[1:]
        for ratios in [timed["heuristic_us"] / timed[f"{one.name}_us"]]
    ]
    return (
        f"On {device}, ACL's choice loses on {found[FASTER]} of {shapes}. As a geometric "
        f"mean, {' and '.join(means)} as fast. The largest gap is {factor(worst['speedup'])}, at "
        f"{worst['m']}×{worst['n']}×{worst['k']}, to {in_words(worst['best_config'])}.{rest}"
        f"{_of_emulation(timed)}"
    )


def of_switch(switch: Switch, along: str) -> str:
    """Where a rule changes its choice, and where the times say that it should."""
    size = "batch" if along == "batch" else along.upper()
    rule = f"ACL switches configs above {size}={switch.size:,}."
    first, second = switch.favour_before, switch.favour_after

    def at(sizes: list[int]) -> str:
        return f"{size}={listed([f'{one:,}' for one in sizes])}"

    if not (known := [*first, *second, *switch.tied]):
        verdict = (
            "The times are too noisy to tell which is faster."
            if switch.noisy
            else "The two have not been timed on the same shape yet."
        )
    elif first and second and max(first) > min(second):
        verdict = (
            f"No threshold suits these times: the old config is faster at {at(first)}, and the "
            f"new at {at(second)}."
        )
    elif first and not second and max(first) > switch.size:
        verdict = (
            f"Here it should not switch, as the old config is still faster at {at(first[-1:])}."
        )
    elif second and not first and min(second) <= switch.size:
        already = f"the new config is already faster at {at(second[:1])}"
        verdict = f"Here it should switch sooner, as {already}."
    elif first and second and not max(first) <= switch.size < min(second):
        verdict = f"Here it should switch between {at([max(first), min(second)])}."
    elif not min(known) <= switch.size < max(known):
        # One side of the threshold has no evidence, so the threshold cannot be judged.
        found = f"The {'old' if first else 'new'} config is faster" if first or second else _TIE
        verdict = f"{found} at {at(first or second or switch.tied)}; {_open_side(switch, known)}."
    elif first or second:
        verdict = "That suits the measured device."
    else:
        verdict = f"{_TIE} on both sides, so that threshold hardly matters here."
    return f"{rule} {verdict}"


def _open_side(switch: Switch, known: list[int]) -> str:
    """Why nothing is known on the side of the threshold that has none of these sizes."""
    above = max(known) <= switch.size
    noisy = any((size > switch.size) == above for size in switch.noisy)
    why = "it is too noisy to tell" if noisy else "the two have not both been timed"
    return f"{'above' if above else 'below'} the threshold {why}"


def _of_emulation(layers: pd.DataFrame) -> str:
    names = emulated_in(layers["emulated"].unique())
    return (
        f" That device only emulates {listed(names)} support, which may distort the times."
        if names
        else ""
    )
