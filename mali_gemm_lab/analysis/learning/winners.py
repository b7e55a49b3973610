"""The answer that each measured shape keeps. It never makes a measured layer slower."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.learning.usable import SIZES, Gate
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.verdict import FASTER, SAME
from mali_gemm_lab.heuristics.trees.whole_configs import clamped_strips


class Winners(NamedTuple):
    shapes: np.ndarray  # m, n, k and b
    answers: np.ndarray  # a config for each, or None for ACL's choice

    def subset(self, rows: np.ndarray) -> Winners:
        return Winners(self.shapes[rows], self.answers[rows])


def winners_of(
    rows: pd.DataFrame, problems: Mapping[int, Problem], configs: Mapping[str, Config], gate: Gate
) -> Winners:
    """`rows` have their `case`, its `base_us` with ACL's choice, and their `verdict` and `lead`.

    No tree can tell the cases of one shape apart, so a winner must hold its own on all of them.
    """
    rows = rows.assign(shape=rows.groupby(SIZES).ngroup())
    timed, based = rows["time_us"].notna(), rows["base_us"].notna()
    offered = rows["config"].isin(configs.keys())
    wins = rows["verdict"] == FASTER
    expected_us = (rows["base_us"] / rows["lead"].where(wins, 1)).fillna(rows["time_us"])
    table = rows[["shape", "config"]].assign(
        unfit=~timed | ~_runs_as_it_is(rows, problems, configs, gate),
        held=based & (wins | (rows["verdict"] == SAME) | rows["is_choice"]),
        gains=wins | ~based,
        cases=1,
        expected_us=expected_us * rows["count"].clip(lower=1),
        time_us=rows["time_us"],
        is_choice=rows["is_choice"],
    )[offered].groupby(["shape", "config"]).sum().reset_index()  # fmt: skip
    baselines = rows[based].groupby("shape")["case"].nunique()
    table["safe"] = table["held"] == table["shape"].map(baselines).fillna(0)
    table = table[table["unfit"] == 0]
    if gate.acl.target is not None:
        table = table[table["safe"] & (table["gains"] > 0)]
    order = ["safe", "cases", "expected_us", "is_choice", "time_us"]
    best = table.sort_values(order, ascending=[False, False, True, False, True], kind="stable")
    best = best.drop_duplicates("shape").set_index("shape")["config"]

    shapes = rows[timed].groupby("shape")[SIZES].first()
    if gate.acl.target is None:
        shapes = shapes.loc[shapes.index.intersection(best.index)]
    answers = [configs.get(text) for text in best.reindex(shapes.index, fill_value="")]
    return Winners(shapes.to_numpy(np.int64), np.array(answers, dtype=object))


def _runs_as_it_is(
    rows: pd.DataFrame, problems: Mapping[int, Problem], configs: Mapping[str, Config], gate: Gate
) -> np.ndarray:
    """Whether ACL would take each row's config from a file, and leave its strips alone."""
    runs = np.ones(len(rows), dtype=bool)
    if gate.acl.target is None:
        return runs
    m, n, cases = (rows[name].to_numpy() for name in ("m", "n", "case"))
    for text, places in rows.groupby("config").indices.items():
        if config := configs.get(text):
            runs[places] = [gate.acl_takes(config, problems[case]) for case in cases[places]]
            for name, lowered in clamped_strips(config, m[places], n[places]).items():
                runs[places] &= lowered == getattr(config, name)
    return runs
