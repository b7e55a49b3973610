"""What `tune` may measure on one device, and what the store already knows of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from mali_gemm_lab import families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.estimates.time_model import is_outclassed
from mali_gemm_lab.families.support.custom import CustomConfig
from mali_gemm_lab.families.support.registry import Family
from mali_gemm_lab.heuristics.trees.whole_configs import clamped_strips
from mali_gemm_lab.ops.defaults import likely_winners, untuned_config
from mali_gemm_lab.sweeps.session import Session
from mali_gemm_lab.sweeps.tune.candidate_space import CandidateSpace, with_local_size

Searched = Family | Config
FamilyChoice = str | Searched | Iterable[str | Searched] | None
# A search can avoid these by its choice of config. Emulated f16 follows from the problem's type.
_AVOIDABLE_STAND_INS = frozenset({"image", "mmul"})
_LIKELY_WINNERS = 8


def family_of(item: Searched) -> Family:
    return type(item) if isinstance(item, Config) else item


def as_searched(given: FamilyChoice, problems: Sequence[Problem]) -> list[Searched]:
    """Whole families and single configs; by default, every built-in family that is of use."""
    searched: list[Searched]
    if given is None:
        searched = [f for f in families.all_families().values() if not issubclass(f, CustomConfig)]
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        searched = [_as_family_or_config(item) for item in (given if several else [given])]  # type: ignore[union-attr, arg-type]
    if not searched:
        usual = families.usual_family().family
        raise ValueError(f"families is empty: name one, such as {usual}, or leave it out")
    kinds = list(dict.fromkeys(map(family_of, searched)))
    for problem in problems:
        if not any(family.suits(problem) for family in kinds):
            suited = [name for name, f in families.all_families().items() if f.suits(problem)]
            raise ValueError(
                f"{problem} cannot run on {', '.join(family.family for family in kinds)}: "
                f"add {'one of ' * (len(suited) > 1)}{', '.join(suited)}"
            )
    useful = {family for family in kinds if any(map(family.suits, problems))}
    return [item for item in searched if family_of(item) in useful]


def _as_family_or_config(item: str | Searched) -> Searched:
    if isinstance(item, str) and "(" in item:
        return families.config(item)
    return item if isinstance(item, Config) else families.family_named(item)


class Candidates:
    """The configs that a search may try. Making one loads their stored results into `session`."""

    def __init__(self, session: Session, searched: Sequence[Searched], named: bool) -> None:
        self._session = session
        self._shunned = frozenset() if named else _AVOIDABLE_STAND_INS
        self._shunned_builds: set[int] = set()
        self._plans: dict[Problem, set[int]] = {problem: set() for problem in session.results}
        self._whole = {item.family: item for item in searched if not isinstance(item, Config)}
        self._kinds = {item.family: family_of(item) for item in searched}
        self._single = {item for item in searched if isinstance(item, Config)}
        self._promise: dict[Problem, bool] = {}
        self._parsed: dict[str, Config | None] = {}

        survey, device = session.survey, session.survey.device
        self.winners: dict[Problem, Config] = {}
        for winner in session.store.winners(device.name, device.driver):
            if winner.problem not in self.winners and (
                config := self._current(winner.problem, winner.kernel_hash, winner.config)
            ):
                self.winners[winner.problem] = config
        for problem, choice in survey.choices.items():
            session.look_up(problem, filter(None, [*self._stored(problem), choice]))
        extras = [*self.winners.values(), *filter(None, survey.choices.values())]
        extras += [config for results in session.results.values() for config in results]
        self._likeliest = {p: untuned_config(Job.measuring(p), device) for p in survey.counts}
        self.openers = {problem: self._openers(problem) for problem in survey.counts}
        extras += [config for configs in self.openers.values() for config in configs]
        own = [(c, self._local_sizes(c)) for item in searched for c in _configs_of(item)]
        self.space = CandidateSpace(
            [*own, *((config, [config.lws]) for config in dict.fromkeys(extras))]
        )

    def _local_sizes(self, config: Config) -> Sequence[Sizes | None]:
        """The first is the one that it has without a tuner file."""
        if config.lws:
            return [config.lws]
        return [self._as_launched(config).lws, *config.local_sizes(self._session.survey.device)]

    def _as_launched(self, config: Config) -> Config:
        lws = self._session.survey.acl.operators_local_size
        return with_local_size(config, lws) if lws and config.in_acl else config

    def _openers(self, problem: Problem) -> list[Config]:
        """Configs that do well on most shapes, so that a few builds give every shape rivals."""
        device, usual = (
            self._session.survey.device,
            families.usual_family(problem.dtype, problem.op),
        )
        widths = (device.lanes, 8, 4)
        plain = [families.config(usual, m0=4, n0=n0, k0=4) for n0 in dict.fromkeys(widths)]
        likely = islice(likely_winners(Job.measuring(problem), device), _LIKELY_WINNERS)
        configs = [self._likeliest[problem], *plain[:2], *likely]
        return [self._as_launched(c) for c in dict.fromkeys(configs) if self._covers(c)]

    def _is_lowered(self, problem: Problem, config: Config) -> bool:
        """Whether ACL would lower its h0 or v0, and so never run it as it is."""
        if not (
            self._session.survey.acl.target and config.in_mlgo and config.family in self._whole
        ):
            return False
        strips = clamped_strips(config, problem.m, problem.n)
        return any(getattr(config, name) != value for name, value in strips.items())

    def _is_hopeless(self, problem: Problem, config: Config) -> bool:
        device, likeliest = self._session.survey.device, self.openers[problem][:1]
        if config in self._single or config in likeliest:
            return False
        # An estimate rules a config out only if its better is among those searched.
        if self._likeliest[problem] in likeliest and is_outclassed(config, problem, device):
            return True
        return not config.is_promising(problem, device) and self._has_promise(problem)

    def _has_promise(self, problem: Problem) -> bool:
        """If not, the user has named families that were made for other problems."""
        if problem not in self._promise:
            device, covered = self._session.survey.device, filter(self._covers, self.space.builds)
            suited = (config for config in covered if config.suits(problem))
            self._promise[problem] = any(c.is_promising(problem, device) for c in suited)
        return self._promise[problem]

    def _covers(self, config: Config) -> bool:
        if config.family in self._whole or config in self._single:
            return True
        return with_local_size(config, None) in self._single

    def _covered(self, text: str) -> Config | None:
        if text not in self._parsed:
            self._parsed[text] = None
            if family := self._kinds.get(text.partition("(")[0]):
                with suppress(ValueError):  # a later release may have written it
                    config = families.config(family, **families.parse_config(text)[1])
                    self._parsed[text] = config if self._covers(config) else None
        return self._parsed[text]

    def _current(self, problem: Problem, kernel_hash: str, text: str) -> Config | None:
        """A stored row's config, if it is among those searched and still runs as it did then."""
        config = self._covered(text)
        if config and self._session.survey.kernel_hash((problem, config)) == kernel_hash:
            return config
        return None

    def _stored(self, problem: Problem) -> Iterator[Config]:
        for key, result in self._session.stored(problem).items():
            if self._shunned.isdisjoint(result.emulated) and (
                config := self._current(problem, *key)
            ):
                yield config

    def admits(self, problem: Problem, number: int) -> bool:
        """Whether to measure this candidate. Of several with the same plan, only the first is."""
        build = int(self.space.build_of[number])
        if build in self._shunned_builds or not self._covers(config := self.space.config(number)):
            return False
        if self._is_lowered(problem, config) or self._is_hopeless(problem, config):
            return False
        try:
            plan = self._session.plan((problem, config))
        except ConfigRefused:
            return False
        if self._shunned.intersection(plan.emulated):
            self._shunned_builds.add(build)
            return False
        # Blocks shrink to a small problem, so that several configs make the same plan.
        fresh = (key := hash(plan)) not in self._plans[problem]
        self._plans[problem].add(key)
        return fresh


def _configs_of(item: Searched) -> Iterable[Config]:
    return [item] if isinstance(item, Config) else item.search_space()
