"""What the rules choose for each of a frame's problems, and which row measured it."""

from typing import Any, NamedTuple

import pandas as pd

from mali_gemm_lab.analysis.current_rows import case_numbers, current_rows, oldest_first
from mali_gemm_lab.analysis.frame import problem_of, results_frame
from mali_gemm_lab.analysis.schema import MODEL_COLUMNS, PLANNED_COLUMNS, SETUP_COLUMNS
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.heuristics import Heuristic, decide, normalise_release, resolve_target
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE

NO_TARGET = "no target: pass one, such as target='g76'"
NOT_MEASURED = "the choice was not measured: add it to the sweep"
PLANNED = "not measured"


class MatchedChoices(NamedTuple):
    """A case is one problem on one device, driver and protocol."""

    rows: pd.DataFrame  # the results that count, under their positions in the frame
    cases: pd.Series  # the case of each of those rows
    # By case: its setup and problem, name, count, target, release, the chosen config, the `row`
    # that has its time (-1 if none), and the reason if none.
    choices: pd.DataFrame


def match_choices(
    frame: pd.DataFrame,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    release: str | None = None,
    planned: pd.DataFrame | None = None,
) -> MatchedChoices:
    """The problems of `planned` points get a choice too, even before any has a result."""
    points = frame = results_frame(frame)
    history = results = oldest_first(frame)
    if planned is not None:
        points = pd.concat([frame[list(PLANNED_COLUMNS)], planned], ignore_index=True)
        history = points.loc[points.index[len(frame) :].append(results.index)]
    cases = case_numbers(points)
    rows = current_rows(results, cases)

    choices = points.loc[cases.drop_duplicates().index, [*SETUP_COLUMNS, *PROBLEM_FIELDS, "name"]]
    choices = choices.reset_index(drop=True)
    newest = history.assign(case=cases).drop_duplicates("case", keep="last").set_index("case")
    for label in ("count", *MODEL_COLUMNS):
        choices[label] = newest[label]
    asked = points[["device", "driver", "target", "release"]].drop_duplicates()
    rules = {
        device: _whose_rules(sweeps, target, release, heuristic)
        for device, sweeps in asked.groupby(["device", "driver"])
    }
    marked = {} if heuristic is not None else _marked(history, cases)
    answers = []
    for case in choices.itertuples():
        whose = rules[case.device, case.driver]
        # On a Mali the sweep gave the rules the device's own facts, which a frame does not hold.
        known = marked.get((case.Index, *whose))
        answers.append((*whose, *((known, "") if known else _ask(case, *whose, heuristic))))
    columns = ["target", "release", "config", "reason"]
    choices[columns] = pd.DataFrame(answers, columns=columns, dtype=str)
    unmeasured = NOT_MEASURED if planned is None else PLANNED
    choices.loc[choices["config"] != "", "reason"] = unmeasured

    cases = cases.loc[rows.index]
    return MatchedChoices(rows, cases, _with_rows(choices, rows, cases))


def _whose_rules(
    sweeps: pd.DataFrame, target: str | None, release: str | None, heuristic: Heuristic | None
) -> tuple[str, str]:
    """The target ("" if none) and release for one device: as asked, or as it was swept."""
    swept = [
        _normalised(*pair) for pair in sweeps[["target", "release"]].to_numpy().tolist() if pair[0]
    ]
    release = getattr(heuristic, "release", None) or release
    if target is None:
        target = getattr(heuristic, "target", None)
    if release is None:
        relevant = [r for t, r in swept if target is not None and t == resolve_target(target, r)]
        releases = set(relevant or [r for _, r in swept])
        if len(releases) > 1 and not relevant and target is not None:
            releases = set()
        release = _only("release", releases) or DEFAULT_RELEASE
    release = normalise_release(release)
    if target is not None:
        return resolve_target(target, release), release
    names = {t for t, r in swept if r == release} or {resolve_target(t, release) for t, _ in swept}
    return _only("target", names), release


def _only(keyword: str, values: set[str]) -> str:
    if len(values) > 1:
        raise ValueError(
            f"the frame has several {keyword}s for one device ({', '.join(sorted(values))}): "
            f"choose one, as in {keyword}={min(values)!r}"
        )
    return min(values, default="")


def _normalised(target: str, release: str) -> tuple[str, str]:
    release = normalise_release(release or DEFAULT_RELEASE)
    return resolve_target(target, release), release


def _marked(history: pd.DataFrame, cases: pd.Series) -> dict[tuple[int, str, str], str]:
    """The newest config that a sweep marked as ACL's, by case, target and release."""
    rows = history[history["acl_choice"] & (history["target"] != "")]
    cells = zip(cases.loc[rows.index], rows["target"], rows["release"], rows["config"], strict=True)
    return {(case, *_normalised(target, release)): text for case, target, release, text in cells}


def _ask(case: Any, target: str, release: str, heuristic: Heuristic | None) -> tuple[str, str]:
    """The chosen config, or why there is none."""
    if not target and heuristic is None:
        return "", NO_TARGET
    try:
        return str(decide(problem_of(case), target or None, release, heuristic).config), ""
    except Unsupported as error:
        return "", f"no choice: {error}"


def _with_rows(choices: pd.DataFrame, rows: pd.DataFrame, cases: pd.Series) -> pd.DataFrame:
    is_choice = rows["config"].to_numpy() == choices["config"].to_numpy()[cases.to_numpy()]
    measured = rows[is_choice].assign(row=rows.index[is_choice]).set_index(cases[is_choice])
    ok = measured["status"] == "ok"
    failure = (measured["status"] + ": " + measured["reason"]).str.removesuffix(": ")
    choices["row"] = measured.loc[ok, "row"].reindex(choices.index, fill_value=-1)
    choices.loc[measured.index, "reason"] = failure.where(~ok, "")
    return choices
