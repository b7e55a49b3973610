"""Along a line of shapes: where ACL switches configs, and which of the two is faster there."""

from itertools import pairwise
from typing import NamedTuple

import pandas as pd

from mali_gemm_lab.analysis.frame import problem_of
from mali_gemm_lab.analysis.gain.gain import Gain
from mali_gemm_lab.analysis.thresholds import crossings
from mali_gemm_lab.analysis.verdicts import timed_rows, verdicts
from mali_gemm_lab.core.verdict import FASTER, NOISY, SAME, SLOWER
from mali_gemm_lab.heuristics import decide_many


class Switch(NamedTuple):
    """The sizes are those of the two regions that meet here, in rising order."""

    size: int  # the last that gets `before`
    before: str
    after: str
    favour_before: list[int]
    favour_after: list[int]
    tied: list[int]
    noisy: list[int]  # both configs have a time, but the times prove nothing


def regions_of(layers: pd.DataFrame, along: str) -> list[pd.DataFrame]:
    """The rows of `Gain.table` in order of size, cut wherever ACL's choice changes."""
    line = layers.sort_values(along).reset_index(drop=True)
    first, sizes = line.iloc[0], line[along].to_numpy()
    choices = decide_many(problem_of(first), first["target"], first["release"], **{along: sizes})
    ends = [0, *(crossings(choices) + 1).tolist(), len(line)]
    return [line.iloc[start:end] for start, end in pairwise(ends)]


def switches(gained: Gain, along: str) -> list[Switch]:
    """Only those whose exact place is known, because the line has the size on either side."""
    rows, found = timed_rows(gained.rows), []
    for left, right in pairwise(regions_of(gained.table, along)):
        before, after = left["heuristic_config"].iloc[-1], right["heuristic_config"].iloc[0]
        if (
            not (before and after)
            or (size := int(left[along].iloc[-1])) + 1 != right[along].iloc[0]
        ):
            continue
        near = rows[rows[along].between(left[along].iloc[0], right[along].iloc[-1])]
        sides = (near.loc[near["config"] == text, along].reset_index() for text in (before, after))
        pairs = pd.merge(*sides, on=along).sort_values(along)
        base_of = pd.Series(pairs["index_x"].to_numpy(), pairs["index_y"].to_numpy())
        outcome = verdicts(rows, base_of)["verdict"].to_numpy()
        sizes = (pairs[along][outcome == word].tolist() for word in (SLOWER, FASTER, SAME, NOISY))
        found.append(Switch(size, before, after, *sizes))
    return found
