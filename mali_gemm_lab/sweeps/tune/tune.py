"""`lab.tune`: search for each problem's fastest config within a time budget."""

import math
import time
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pandas as pd

from mali_gemm_lab.analysis.frame import frame_of
from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.layers import Conv
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.values import as_float
from mali_gemm_lab.core.wording import counted, wait_in_words
from mali_gemm_lab.heuristics.acl.lowering.lower import products_of
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.sweeps import cluster
from mali_gemm_lab.sweeps.progress import Progress, ProgressBar, told_if_noisy
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.settings import StoreChoice, SweepSettings
from mali_gemm_lab.sweeps.tune.aim import Aim
from mali_gemm_lab.sweeps.tune.budgeted_search import BudgetedSearch
from mali_gemm_lab.sweeps.tune.candidates import (
    Candidates,
    FamilyChoice,
    Searched,
    as_searched,
    family_of,
)

_ACL_SHARE, _ACL_SHARE_WITH_TARGET = 0.3, 0.6
# For closing the workers and making the frame.
_CLOSING_SHARE = 0.03
_MOST_CLOSING_S = 3.0
_MOST_SPENT_ELSEWHERE = 0.5
_RESULTS_ALONE = Aim()


def tune(
    problems: Problem | Conv | Iterable[Problem | Conv],
    *,
    budget_s: float = 600,
    families: FamilyChoice = None,
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
    device: DeviceChoice = None,
    store: StoreChoice = None,
    timeout_s: float | None = None,
    scheduler: str | None = None,
    samples: int | None = None,
    remeasure: bool = False,
    cold: bool = False,
) -> pd.DataFrame:
    """Search families, block sizes, layouts and local sizes, and return the results frame.

    `families` takes names, or configs to search among; by default, every built-in family that
    suits a problem. `budget_s` is wall time, builds included. Ctrl-C returns what is known so
    far, and another call goes on from the store. The other keywords are those of `sweep`.
    """
    settings = SweepSettings(
        target=target,
        release=release,
        device=device,
        store=store,
        timeout_s=timeout_s,
        scheduler=scheduler,
        samples=samples,
        remeasure=remeasure,
        cold=cold,
    )
    listed = products_of(problems, target, release)
    return told_if_noisy(run_tune(listed, budget_s, families, settings, ProgressBar("s"), Stop()))


class _Budget(Stop):
    """The caller's stop, with a deadline of its own."""

    def __init__(self, outer: Stop, deadline: float) -> None:
        super().__init__(deadline)
        self._outer = outer

    @property
    def requested(self) -> bool:
        return super().requested or self._outer.due


def run_tune(
    problems: Sequence[Problem],
    budget_s: float,
    families: FamilyChoice,
    settings: SweepSettings,
    progress: Progress,
    stop: Stop,
    aim: Aim = _RESULTS_ALONE,
    elsewhere_s: float = 0,
) -> pd.DataFrame:
    """Progress is counted in seconds. Ctrl-C requests `stop`, and the frame is returned.

    `elsewhere_s` is the part of the budget that the caller spends before and after the search.
    The frame has every stored row that the search covers, or none if the device never opened.
    """
    budget_s = as_float("budget_s", budget_s)
    if not 0 < budget_s < math.inf:
        raise ValueError(f"budget_s={budget_s:g} is no time budget: give a positive number")
    usable_s = budget_s - min(_CLOSING_SHARE * budget_s, _MOST_CLOSING_S)
    usable_s -= min(elsewhere_s, _MOST_SPENT_ELSEWHERE * budget_s)
    budget = _Budget(stop, time.monotonic() + usable_s)
    named = families is not None
    searched = as_searched(families if named else aim.default_families(problems), problems)

    def work(session: Session) -> None:
        start = budget.deadline - usable_s  # a wait for the device has moved the deadline
        _tune_device(session, searched, named, aim, progress, start, budget_s)

    sessions: list[Session] = []
    try:
        with suppress(Stopped), settings.sessions(problems, budget, progress) as opened:
            try:
                cluster.side_by_side(work, opened, budget)
            except (Stopped, KeyboardInterrupt):
                # A search that is cut short may have recalled only ACL's families, or nothing.
                for session in opened:
                    Candidates(session, _useful(searched, named, session), named)
                sessions = opened
                raise
            sessions = opened
    except KeyboardInterrupt:
        stop.request()
    if not stop.requested:
        _warn_of_unanswered(problems, sessions, budget.due)
    return frame_of(row for session in sessions for row in session.rows())


def _useful(searched: Sequence[Searched], named: bool, session: Session) -> list[Searched]:
    return [item for item in searched if named or family_of(item).made_for(session.survey.device)]


def _tune_device(
    session: Session,
    searched: Sequence[Searched],
    named: bool,
    aim: Aim,
    progress: Progress,
    start: float,
    budget_s: float,
) -> None:
    """ACL's families get a search of their own: faster ones would leave them unexplored."""
    survey, shown_s = session.survey, 0
    survey.require_memory(survey.counts)

    def show(point: Point) -> None:
        nonlocal shown_s
        seconds = int(time.monotonic() - start)
        progress.advance(session, [point], seconds - shown_s)
        shown_s = seconds

    useful = _useful(searched, named, session)
    acls = [item for item in useful if item.in_acl]
    mixed = len(acls) < len(useful) and all(any(i.suits(p) for i in acls) for p in survey.counts)
    tuner = BudgetedSearch(session, acls if mixed else useful, named, aim, show)
    message = (
        f"Tuning {counted(len(survey.counts), 'problem')} on "
        f"{survey.device.name} for up to {wait_in_words(budget_s)}: "
        f"{sum(map(len, session.results.values())):,} points are stored"
    )
    try:
        progress.begin(session, message, math.ceil(budget_s))
        if mixed:
            share = _ACL_SHARE_WITH_TARGET if survey.acl.target else _ACL_SHARE
            tuner.search(start + share * (session.stop.deadline - start))
            tuner = BudgetedSearch(session, useful, named, aim, show)
        tuner.search_and_confirm(session.stop.deadline)
    finally:
        progress.end(session)


def _warn_of_unanswered(problems: Sequence[Problem], sessions: list[Session], late: bool) -> None:
    def answered(problem: Problem) -> bool:
        timed = [any(r.time_us for r in s.results[problem].values()) for s in sessions]
        return bool(timed) and all(timed)

    distinct = list(dict.fromkeys(problems))
    if missing := [problem for problem in distinct if not answered(problem)]:
        remedy = "raise the budget, or tune again" if late else "see the rows' status and reason"
        warnings.warn(
            f"{len(missing)} of {len(distinct)} problems have no time, such as {missing[0]}: "
            f"{remedy}",
            stacklevel=4,
        )
