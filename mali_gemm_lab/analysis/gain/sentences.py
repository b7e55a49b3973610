"""A total in words."""

import pandas as pd

from mali_gemm_lab.analysis.contest import NOT_SEARCHED
from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.gain.total import Total
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, Q4
from mali_gemm_lab.core.verdict import FASTER, NOISY, SAME, SLOWER
from mali_gemm_lab.core.wording import counted, duration, factor, listed, percent

_OUTCOMES = {
    FASTER: ("is faster", "are faster"),
    SLOWER: ("is slower", "are slower"),
    SAME: ("is the same", "are the same"),
    NOISY: ("is too noisy to tell", "are too noisy to tell"),
    NOT_SEARCHED: ("was not searched", "were not searched"),
}
_LAYERS_NAMED = 4


def headline(total: Total, files: str, device: str, gpu: str) -> str:
    every, timed = total.layers, total.counted_layers
    if not timed:
        wanted = f"ACL's choice for a {gpu}" + f", or for that of {files}," * bool(files)
        lack = counted(every, "layer lacks", "layers lack")
        return f"No gain can be stated in {total.dtype}: {lack} a time for {wanted} on {device}."
    before, after = (duration(total.us(name)) for name in ("heuristic", "after"))
    take = _take(timed, total)
    if (total.counted["outcome"] == NOT_SEARCHED).all():
        return (
            f"With ACL's rules for a {gpu}, {take} {before} on {device}. Any gain is unknown, as "
            "no rival was timed."
        )
    low, high = map(factor, total.interval)
    bounds = f", between {low} and {high}" if low != high else ""
    return (
        f"With {files or 'the best configs found'}, {take} {after} on {device}, against {before} "
        f"with ACL's rules for a {gpu} ({factor(total.speedup())}{bounds}). {_outcomes(total)}"
    )


def without_baseline(total: Total, device: str) -> str:
    """In place of the headline and the advice, for the type that ACL lacks."""
    timed, best_us = total.best_found
    opening = f"{ACL_LACKS_Q4}, so no gain can be stated in {total.dtype}."
    if not timed:
        return opening
    take, best = _take(timed, total), duration(best_us)
    return (
        f"{opening} With the best configs found, {take} {best} on {device}. "
        "`mali-gemm-lab export --kernels` writes those kernels as a C library."
    )


def _take(timed: int, total: Total) -> str:
    scope = f"{timed:,} of the {total.layers:,} layers"
    if timed == total.layers:
        scope = f"all {timed:,} layers" if timed > 1 else "the one layer"
    return f"{scope} in {total.dtype} {'takes' if timed == 1 else 'take'}"


def _outcomes(total: Total) -> str:
    table = total.counted
    found = _as_told(table).value_counts()
    if len(table) == 1:
        return f"That shape {_OUTCOMES[found.index[0]][0]}."
    parts = [counted(found[name], *words) for name, words in _OUTCOMES.items() if name in found]
    return f"Of their {len(table):,} shapes, {listed(parts)}."


def _as_told(table: pd.DataFrame) -> pd.Series:
    """A file keeps ACL's choice where nothing is known, and that must not read as a tie."""
    return table["outcome"].mask(
        (table["outcome"] == SAME) & (table["best_outcome"] == NOISY), NOISY
    )


def in_a_word(table: pd.DataFrame) -> pd.Series:
    """For each row of `Gain.table`: its speed-up if that is beyond the noise, else its outcome."""
    words = _as_told(table).str.replace("_", " ")
    words = words.mask(table["dtype"] == Q4, "not in ACL")
    return words.mask(words.isin([FASTER, SLOWER]), table["speedup"].map(factor))


def coverage(total: Total) -> list[str]:
    sentences = []
    if total.counted_layers and (missing := total.layers - total.counted_layers):
        was = counted(
            missing, "layer was not measured, and is", "layers were not measured, and are"
        )
        sentences.append(f"{was} in neither time.")
    if total.counted_layers and (share := total.mac_share):
        sentences.append(
            f"The total covers {percent(share.fraction)} of the multiply-adds of {share.model}."
        )
    return sentences


def bests(total: Total, files: str) -> list[str]:
    """Without files, the best overall is the headline."""
    if (total.counted["best_outcome"] == NOT_SEARCHED).all():
        return []
    whose = {"best_acl": "within ACL's kernels"} | ({"best": "overall"} if files else {})
    return [
        f"The best {label} takes {duration(total.us(name))} in {total.dtype} "
        f"({factor(total.speedup(name))})."
        for name, label in whose.items()
    ]


def losses(total: Total) -> list[str]:
    """A sentence for each reason why the files leave some gain behind, the costliest first."""
    lost = total.counted[total.counted["not_carried"] != ""]
    lost = lost.assign(lost_us=(lost["after_us"] - lost["best_us"]) * lost["count"])
    groups = lost.sort_values("lost_us", ascending=False).groupby("not_carried", sort=False)
    return [
        f"The files miss {duration(rows['lost_us'].sum())} in {total.dtype} on {named(rows)}. "
        f"The fastest config there is out of reach: {reason}."
        for reason, rows in sorted(groups, key=lambda group: -group[1]["lost_us"].sum())
    ]


def named(rows: pd.DataFrame) -> str:
    """The first few of these layers. A name that two of them share comes with the shape."""
    shown, names = rows.head(_LAYERS_NAMED), []
    for row, shared in zip(shown.itertuples(), shown["name"].duplicated(keep=False), strict=True):
        shape = str(problem_of(row)).partition(" ")[0]
        names.append(f"{row.name} ({shape})" if row.name and shared else row.name or shape)
    rest = len(rows) - len(names)
    return listed([*names, *[counted(rest, "more shape")] * bool(rest)])
