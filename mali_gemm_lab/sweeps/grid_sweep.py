"""`lab.sweep`: measure every config on every problem."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis.frame import frame_of
from mali_gemm_lab.backends.devices import DeviceChoice
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.layers import Conv
from mali_gemm_lab.core.point import Point
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.wording import wait_in_words
from mali_gemm_lab.heuristics.acl.lowering.lower import products_of
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.sweeps import cluster, costs
from mali_gemm_lab.sweeps.progress import Progress, ProgressBar, told_if_noisy
from mali_gemm_lab.sweeps.recall import Known, recall
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.settings import StoreChoice, SweepSettings
from mali_gemm_lab.sweeps.survey import Survey

MAX_POINTS = 200_000


def sweep(
    problems: Problem | Conv | Iterable[Problem | Conv],
    configs: Config | str | Iterable[Config | str],
    *,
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
    """The results frame of every config on every problem and, with a target, of ACL's choice.

    A `Conv` is lowered for the target, and its product is measured.

    Stored points are reused, unless the device was throttled when they were timed or `remeasure`
    is set. The fastest, stored or new, meet in a final. A kernel that crashes, outlasts
    `timeout_s` or answers wrongly gets that status, and the sweep goes on.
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
    listed, configs = products_of(problems, target, release), families.as_configs(configs)
    return told_if_noisy(run_sweep(listed, configs, settings, ProgressBar(), Stop()))


def run_sweep(
    problems: Sequence[Problem],
    configs: Sequence[Config],
    settings: SweepSettings,
    progress: Progress,
    stop: Stop,
) -> pd.DataFrame:
    """When `stop` is due, the frame has the points finished so far."""
    if (points := len(set(problems)) * len(configs)) > MAX_POINTS:
        raise ValueError(
            f"this sweep has {points:,} points and the limit is {MAX_POINTS:,}: give fewer shapes "
            "or values, or search with lab.tune (mali-gemm-lab tune)"
        )
    sessions: list[Session] = []
    with suppress(Stopped), settings.sessions(problems, stop, progress) as opened:
        sessions += opened
        cluster.side_by_side(lambda session: _fill(session, configs, progress), sessions, stop)
    return frame_of(row for s in sessions for row in s.rows(s.survey.points(configs)))


def run_again(
    points: Sequence[Point], settings: SweepSettings, progress: Progress, stop: Stop
) -> None:
    """Measure these points afresh on one device, with ACL's choice to judge them against."""
    problems = list(dict.fromkeys(problem for problem, _ in points))
    settings = replace(settings, remeasure=True)
    with suppress(Stopped), settings.sessions(problems, stop, progress) as [session]:
        session.survey.require_memory(problems)
        afresh = list(dict.fromkeys([*session.survey.points([]), *points]))
        _measure(session, afresh, progress, "Measuring again", len(afresh), 0)


def _fill(session: Session, configs: Sequence[Config], progress: Progress) -> None:
    survey, known = session.survey, recall(session, configs)
    survey.require_memory({problem for problem, _ in (*known.missing, *known.throttled)})
    unchosen = [problem for problem, choice in survey.choices.items() if choice is None]
    if survey.acl.target and unchosen and not configs:
        words = (
            f"ACL has no choice for {len(unchosen):,} of the {len(survey.choices):,} problems, "
            f"such as {unchosen[0]}: give configs for those, or search with tune"
        )
        if not known.total:
            raise ValueError(f"there is nothing to measure. {words}")
        warnings.warn(words, stacklevel=1)
    if not known.total:
        raise ValueError("there is nothing to measure: give configs, or a target for ACL's choice")
    message, done = _opening_message(survey, known), len(known.found) - len(known.throttled)
    _measure(session, survey.grouped_points(configs), progress, message, known.total, done)


def _measure(
    session: Session,
    points: Iterable[Point],
    progress: Progress,
    message: str,
    total: int,
    done: int,
) -> None:
    try:
        progress.begin(session, message, total, done)
        for point in session.measure(points):
            progress.advance(session, [point], 1)
        if session.owed_finals():
            for point in session.confirm(session.survey.counts):
                progress.advance(session, [point], 0)
    finally:
        progress.end(session)


def _opening_message(survey: Survey, known: Known) -> str:
    total, stored = known.total, len(known.found)
    message = f"Sweeping {total:,} points on {survey.device.name}: {stored:,} are stored"
    if known.throttled:
        message += f", but {len(known.throttled):,} of those were timed while it was throttled"
    if points := [*known.missing, *known.throttled]:
        counts = Counter(problem for problem, _ in points)
        builds = len({config for _, config in known.missing})
        seconds = costs.estimate_s(counts, builds, survey.device, survey.protocol)
        which = (
            f"the {len(points):,} to measure" if known.throttled else f"the other {len(points):,}"
        )
        return f"{message}; {which} are estimated to take {wait_in_words(seconds)}"
    if finals := len(known.finals):
        return f"{message}; the finals of {finals:,} problem{'s' * (finals > 1)} remain to be held"
    return message
