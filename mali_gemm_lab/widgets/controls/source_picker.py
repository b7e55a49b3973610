"""Where times come from: a device here, or a recorded sweep. Both answer a `Question`."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from os import fspath

import ipywidgets
import pandas as pd
import traitlets

from mali_gemm_lab import families, formats
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.analysis.choices import UNMEASURED
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice, unknown_name
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem
from mali_gemm_lab.core.stop import Stop, Stopped
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.targets import DEFAULT_RELEASE
from mali_gemm_lab.store import Store
from mali_gemm_lab.sweeps.grid import run_sweep
from mali_gemm_lab.sweeps.progress import Progress
from mali_gemm_lab.sweeps.session import Session, frame_of
from mali_gemm_lab.sweeps.settings import StoreChoice, SweepSettings
from mali_gemm_lab.sweeps.survey import Survey
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.base.calls import call
from mali_gemm_lab.widgets.base.markup import paragraph
from mali_gemm_lab.widgets.controls import device_list
from mali_gemm_lab.widgets.controls.pickers import dropdown, set_options

_SEARCHING = "Looking for devices…"


@dataclass(frozen=True)
class Question:
    """Every config on every problem and, with a target, ACL's choice: `lab.sweep`'s arguments."""

    problems: Sequence[Problem]
    configs: Sequence[Config]
    target: str | None = None
    release: str = DEFAULT_RELEASE


class DeviceSource:
    """A device of this machine, and what the store has of it."""

    def __init__(self, name: str, info: DeviceInfo, store: StoreChoice = None) -> None:
        self.name, self.info, self.store = name, info, store
        self.label = f"{info.name} ({info.platform})"

    def _survey(self, question: Question) -> Survey:
        acl = TargetRelease.named(question.target, question.release).or_that_of(self.info)
        return Survey(question.problems, self.info, TimingProtocol(None, False), acl)

    @contextmanager
    def _reading(self, question: Question) -> Iterator[Session]:
        with Store(self.store) as store:
            yield Session(self._survey(question), None, store, Stop())  # type: ignore[arg-type]

    def known(self, question: Question) -> pd.DataFrame:
        """The stored rows. This neither uses the device nor waits for it."""
        with self._reading(question) as session:
            for problem in session.results:
                session.recall(problem, question.configs)
        return frame_of(session.rows(session.survey.points(question.configs)))

    def known_of_any_config(self, question: Question) -> pd.DataFrame:
        """As `known`, with every config that the store has of these problems."""
        with self._reading(question) as session:
            setup = self.info.name, self.info.driver, session.survey.protocol
            for problem in session.results:
                configs = []
                for text in dict.fromkeys(t for _, t in session.store.recall(*setup, problem)):
                    with suppress(ValueError):  # a user's family that is not defined here
                        configs.append(families.config(text))
                session.recall(problem, configs)
        return frame_of(session.rows())

    def unfinished(self, question: Question) -> str:
        """In words, what a sweep would still do with the stored rows; empty if nothing."""
        with self._reading(question) as session:
            left = session.work_left(question.configs)
        if left.throttled:
            return "the points that were timed while the device was throttled"
        return "the finals between close rivals" if left.finals else ""

    def count(self, question: Question) -> int:
        """The number of rows in a whole answer."""
        return sum(1 for _ in self._survey(question).points(question.configs))

    def with_unmeasured(self, question: Question, frame: pd.DataFrame) -> pd.DataFrame:
        """For drawing only: `frame`, and a row that holds the place of each point that it lacks."""
        survey, key = self._survey(question), [*PROBLEM_FIELDS, "config"]
        measured = set(frame[key].itertuples(index=False, name=None))
        shared = {
            "device": self.info.name,
            "driver": self.info.driver,
            "protocol": str(survey.protocol),
            "target": survey.acl.target,
            "release": survey.acl.release,
            "status": UNMEASURED,
        }
        places = (
            shared
            | problem.columns()
            | {"name": problem.name, "count": survey.counts[problem], "config": str(config)}
            | {"acl_choice": config == survey.choices[problem]}
            for problem, config in survey.points(question.configs)
        )
        missing = frame_of(row for row in places if tuple(map(row.get, key)) not in measured)
        parts = [part for part in (frame, missing) if len(part)]
        return pd.concat(parts, ignore_index=True) if parts else frame

    def measure(self, question: Question, progress: Progress, stop: Stop) -> pd.DataFrame:
        settings = SweepSettings(
            target=question.target, release=question.release, device=self.name, store=self.store
        )
        return run_sweep(question.problems, question.configs, settings, progress, stop)

    def call(self, question: Question, problems: str, configs: str) -> str:
        """Python for the frame, given Python for the problems and the configs."""
        store = {} if self.store is None else {"store": fspath(self.store)}
        rules = {"target": question.target, "release": question.release}
        return call("lab.sweep", problems, configs, **rules, device=self.name, **store)


class Recording:
    """A sweep that ships with the lab. It is read when first asked."""

    def __init__(self, name: str) -> None:
        self.name, self.label = name, f"Recorded: {name}"

    @cached_property
    def rows(self) -> pd.DataFrame:
        return formats.recorded(self.name)

    @cached_property
    def problems(self) -> list[Problem]:
        distinct = self.rows.drop_duplicates(list(PROBLEM_FIELDS))
        return [problem_of(row) for row in distinct.to_dict("records")]

    def nearest(self, problem: Problem) -> Problem:
        """The recorded problem of this type and operator that is closest in shape."""

        def distance(other: Problem) -> tuple[float, bool]:
            ratios = (getattr(other, s) / getattr(problem, s) for s in ("m", "n", "k", "batch"))
            return sum(math.log(ratio) ** 2 for ratio in ratios), other != problem

        alike = [p for p in self.problems if (p.dtype, p.op) == (problem.dtype, problem.op)]
        if not alike:
            kinds = ", ".join(sorted({f"{p.dtype} {p.op}" for p in self.problems}))
            raise ValueError(
                f"{self.name} has no {problem.dtype} {problem.op}, only {kinds}: "
                "choose that, or a device"
            )
        return min(alike, key=distance)

    def known(self, question: Question) -> pd.DataFrame:
        rules = {"target": question.target, "release": question.release}
        return formats.replay(self.rows, question.problems, question.configs, **rules)  # type: ignore[arg-type]

    def lacks(self, question: Question, frame: pd.DataFrame) -> str:
        """What `frame`, its answer, is short of, in words; empty if nothing."""
        problems, texts = set(question.problems), {str(config) for config in question.configs}
        held = problems & set(self.problems)
        gaps = []
        if absent := len(problems - held):
            gaps.append(f"{absent:,} of the {len(problems):,} shapes")
        if absent := len(held) * len(texts) - frame["config"].isin(texts).sum():
            gaps.append(f"{absent:,} of the {len(held) * len(texts):,} points asked for")
        if question.target and (absent := len(held) - frame["acl_choice"].sum()) > 0:
            some = f" on {absent:,} shapes" if len(held) > 1 else ""
            gaps.append(f"ACL's choice for {question.target}{some}")
        return f"{self.name} lacks {' and '.join(gaps)}." if gaps else ""

    def call(self, question: Question, problems: str, configs: str) -> str:
        rows = call("lab.formats.recorded", repr(self.name))
        rules = {"target": question.target, "release": question.release}
        return call("lab.formats.replay", rows, problems, configs, **rules)


Source = DeviceSource | Recording


class SourcePicker(ipywidgets.VBox):
    """The devices present and the recorded sweeps. `value` is None until the search has ended.

    `wanted` is a recording's name or part of a device's. Left out, it is the default device or,
    with no OpenCL, the recording `fallback`, by default the first.
    """

    value = traitlets.Any(None)

    def __init__(
        self,
        wanted: str | None = None,
        store: StoreChoice = None,
        description: str = "Device",
        fallback: str = "",
    ) -> None:
        self._fallback = Recording(fallback).label
        self.sources: dict[str, Source] = {
            item.label: item for item in map(Recording, formats.recorded_names())
        }
        self.menu = dropdown(description, [_SEARCHING, *self.sources])
        self._hint = ipywidgets.HTML()
        super().__init__([self.menu, self._hint])
        self._ready = threading.Event()  # set once observers have seen a source, or none exists
        self._failure: Exception = NoDevice("no device and no recorded sweep was found")
        self._listing = False
        self.menu.observe(self._chosen, "value")
        if wanted in formats.recorded_names():
            self.menu.value = Recording(wanted).label
        threading.Thread(target=self._search, args=(wanted, store), daemon=True).start()

    def source(self, work: Work) -> Source:
        """The value, waiting for the search if need be. Call it from `View.update`."""
        while not self._ready.wait(0.05):
            work.check()
        if work.superseded:
            raise Stopped
        if self.value is None:
            raise self._failure
        return self.value

    def _chosen(self, _change: object = None) -> None:
        if not self._listing:
            self.value = self.sources.get(self.menu.value)
            self._ready.set()

    def _search(self, wanted: str | None, store: StoreChoice) -> None:
        def tell(message: str) -> None:
            self._hint.value += paragraph(message)

        try:
            listed = device_list.find_devices(may_install=not wanted, tell=tell)
            found, self._hint.value = [DeviceSource(*item, store) for item in listed.items()], ""
        except Exception as error:  # or the view would wait for this thread for ever
            found, self._failure = [], error
            self._hint.value = paragraph(f"Only recordings can be shown: {error}")
        try:
            self.sources = {item.label: item for item in found} | self.sources
            part = (wanted or "").strip().casefold()
            matches = [label for label in self.sources if part in label.casefold()]
            matches += [item.label for item in found if part in item.info.driver.casefold()]
            if not (part or found):
                matches.insert(0, self._fallback)
            self._listing = True
            set_options(self.menu, list(self.sources), *matches)
            if wanted and not matches and self.value is None:
                self._failure = unknown_name("device or recording", wanted, self.sources)
                self.menu.value = None
            self._listing = False
            self._chosen()
        finally:
            self._ready.set()
