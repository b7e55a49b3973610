"""From a results frame to a heuristic."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import pandas as pd

from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.analysis.contest import Contest
from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.learning.evidence import Evidence, gather
from mali_gemm_lab.analysis.learning.learned import Learned
from mali_gemm_lab.analysis.learning.regions import with_winners
from mali_gemm_lab.analysis.learning.usable import SIZES, as_named
from mali_gemm_lab.analysis.learning.validation import base_tree, validate
from mali_gemm_lab.analysis.learning.winners import Winners
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.problem import ACL_LACKS_Q4, Q4, QUANTIZED_TYPES
from mali_gemm_lab.families import config, family_named, with_traits
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.trees.nodes import Node


def learn(
    frame: pd.DataFrame,
    target: str | None = None,
    families: Any = None,
    *,
    release: str | None = None,
) -> Learned:
    """Learn trees that choose the fastest config for a shape, from one device's results.

    Args:
        frame: The results of a sweep or a search.
        target: The Mali that the trees are for; it defaults to the frame's. With a target, the
            trees hold only what an MLGO file can make ACL run, and shapes far from the measured
            ones keep ACL's choice. With none, or with "", they use every family for every shape.
        families: The only families that the trees may choose.
        release: The release of ACL. It defaults to the frame's.

    Returns:
        A heuristic. Print it to see how well it did on shapes that were held out.

    Raises:
        ValueError: The results mix devices, drivers or protocols, or no usable row has a time.
    """
    tables, facts = evidence_in(frame, target, families, release)
    general: dict[str, dict[str, Node]] = {}
    trees: dict[str, dict[str, Node]] = {}
    for (op, *dtypes), (table, winners) in tables.items():
        tree = base_tree(table, winners.shapes)
        whole = with_winners(tree, winners, table.gate)
        general.setdefault(op, {}).update(dict.fromkeys(dtypes, tree))
        trees.setdefault(op, {}).update(dict.fromkeys(dtypes, whole))
    return Learned.of(trees, general, validate([table for table, _ in tables.values()]), **facts)


def evidence_in(
    frame: pd.DataFrame, target: str | None, families: Any = None, release: str | None = None
) -> tuple[dict[tuple[str, ...], tuple[Evidence, Winners]], dict[str, Any]]:
    """The tables by operator and types, and the facts that the heuristic remembers."""
    frame = results_frame(frame)
    _check_one_setup(frame)
    contest = Contest(match_choices(frame, target or None, release=release))
    rows, choices = _judged_rows(contest), contest.choices
    first = choices.iloc[0]
    target = None if target == "" else first["target"] or None
    acl = TargetRelease(target, first["release"])
    configs = _allowed(rows, _family_names(families), acl)
    tables = {}
    # An MLGO file has the same trees for both 8-bit types, so its answers must suit both.
    shared = choices["dtype"].isin(QUANTIZED_TYPES) & (choices["op"] == "gemm") & bool(target)
    for (op, _), kind in choices.groupby(["op", choices["dtype"].mask(shared, "8-bit")]):
        own = rows[rows["case"].isin(kind.index)]
        if table := gather(own, kind, configs, acl):
            tables[(str(op), *kind["dtype"].unique())] = table
    if not tables and (target is None or families is not None or not choices["row"].ge(0).any()):
        if not acl.in_mlgo:
            raise ValueError(acl.why_not_in_mlgo)
        remedy = "sweep the families asked for, and define any custom one before learning"
        if target is not None:
            in_mlgo = [family.family for family in with_traits(in_mlgo=True)]
            remedy = (
                f"an MLGO file can name only {', '.join(in_mlgo)}, with no lws. "
                "Sweep those, or in Python pass target='' to learn over every family"
            )
        if target is not None and (choices["dtype"] == Q4).all():
            remedy = f"{ACL_LACKS_Q4}. Take the winners with `mali-gemm-lab export --kernels`"
            raise ValueError(f"no MLGO file can change these shapes: {remedy}")
        raise ValueError(f"no row that can be learned from has a time: {remedy}")
    facts = {name: first[name] for name in ("device", "driver")}
    changing = frame.loc[~frame["rhs_constant"] & (frame["op"] == "gemm"), "dtype"]
    facts["changing_dtypes"] = tuple(changing.unique())
    return tables, facts | {"target": target, "release": first["release"] if target else None}


def _judged_rows(contest: Contest) -> pd.DataFrame:
    """Each row with its verdict against ACL's choice. Only a row that ran has a `time_us`."""
    rows, cases = contest.rows, contest.cases.to_numpy(int)
    return rows[[*SIZES, "config", "status", "time_p20_us", "time_p80_us"]].assign(
        case=cases,
        count=contest.choices["count"].to_numpy()[cases],
        time_us=contest.timed["time_us"].reindex(rows.index),
        base_us=contest.chosen()["time_us"].to_numpy()[cases],
        is_choice=rows["config"].to_numpy() == contest.choices["config"].to_numpy()[cases],
        **contest.judged[["verdict", "lead"]].reindex(rows.index),
    )


def _check_one_setup(frame: pd.DataFrame) -> None:
    if not (frame["status"] == "ok").any():
        raise ValueError("no row of these results has a time: learn from lab.sweep or lab.tune")
    for column in SETUP_COLUMNS:
        if len(values := sorted(frame[column].unique())) > 1:
            raise ValueError(
                f"trees are learned for one {column}, and these results have {len(values)} "
                f"({'; '.join(values)}): choose one, as in frame[frame.{column} == {values[0]!r}]"
            )


def _family_names(families: Any) -> set[str] | None:
    if families is None:
        return None
    several = isinstance(families, Iterable) and not isinstance(families, str)
    return {family_named(family).family for family in (families if several else [families])}


def _allowed(rows: pd.DataFrame, names: set[str] | None, acl: TargetRelease) -> dict[str, Config]:
    """By the text of a row's config, what a leaf would hold for it."""
    configs = {}
    for text in rows["config"].unique():
        # A custom family's rows load without its source, but then nothing can run its configs.
        with suppress(ValueError):
            found = config(text)
            if (names is None or found.family in names) and not any(found.range_refusals()):
                configs[text] = found
    if acl.target is None:
        return configs
    # An old release sets a local size of its own, which a plain sweep will not have timed.
    rivals = rows.loc[~rows["is_choice"], "config"].unique()
    timed = any(configs[text].lws == acl.operators_local_size for text in rivals if text in configs)
    lws = acl.operators_local_size if timed else None
    return {text: named for text, found in configs.items() if (named := as_named(found, lws))}
