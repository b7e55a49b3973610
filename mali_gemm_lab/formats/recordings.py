"""The sweeps that ship with the lab, and answering a sweep from rows already measured."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import pandas as pd

from mali_gemm_lab import families, heuristics
from mali_gemm_lab.analysis import problem_of, results_frame
from mali_gemm_lab.analysis.frame import layer_labels
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported, unknown_name
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem, as_problems
from mali_gemm_lab.core.resources import resource
from mali_gemm_lab.formats.results import read_results
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE


def _files() -> dict[str, Path]:
    paths = sorted(resource("data", "recorded").glob("*.csv*"))
    return {p.name.partition(".csv")[0]: p for p in paths if p.name.endswith((".csv", ".csv.gz"))}


def recorded_names() -> list[str]:
    """The recorded sweeps."""
    return list(_files())


def recorded(name: str) -> pd.DataFrame:
    """The results frame of a recorded sweep. The file is read once; each call gets a copy."""
    files = _files()
    if name not in files:
        raise unknown_name("recorded sweep", name, files)
    return _read(files[name]).copy()


_read = cache(read_results)


def replay(
    frame: pd.DataFrame,
    problems: Problem | Iterable[Problem],
    configs: Config | str | Iterable[Config | str] | None = None,
    *,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
) -> pd.DataFrame:
    """The rows of `frame` that `lab.sweep` would measure; with no `configs`, every config's.

    Points that the frame lacks are left out. ACL's choice is marked afresh for `target`.
    """
    release = heuristics.normalise_release(release)
    target = target and heuristics.resolve_target(target, release)
    layers = layer_labels(as_problems(problems))
    texts = None if configs is None else [str(config) for config in families.as_configs(configs)]
    found = {}
    candidates = results_frame(frame[frame["m"].isin({problem.m for problem in layers})])
    for _, rows in candidates.groupby(list(PROBLEM_FIELDS), sort=False):
        found[problem_of(rows.iloc[0])] = rows
    parts = []
    for problem, labels in layers.items():
        if (rows := found.get(problem)) is not None:
            chosen = rows["config"] == _choice(rows, problem, target, release)
            rows = rows.assign(**labels, acl_choice=chosen)
            parts.append(rows if texts is None else rows[chosen | rows["config"].isin(texts)])
    answer = pd.concat(parts) if parts else frame.iloc[:0]
    return results_frame(answer.assign(target=target or "", release=release if target else ""))


def _choice(rows: pd.DataFrame, problem: Problem, target: str | None, release: str) -> str:
    # On a Mali the sweep gave the rules the device's own facts, which a frame does not hold.
    marked = rows[rows["acl_choice"] & (rows["target"] == target) & (rows["release"] == release)]
    if len(marked):
        return marked["config"].iloc[-1]
    with suppress(Unsupported):
        return str(heuristics.decide(problem, target, release).config) if target else ""
    return ""
