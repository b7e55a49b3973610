"""Heuristics, and asking one for a config."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl.builtin_rules import acl_rules, is_builtin
from mali_gemm_lab.heuristics.acl.device_facts import device_facts as acl_device_facts
from mali_gemm_lab.heuristics.acl.device_facts import whole_numbers
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE, normalise_release
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.decision import Decision
from mali_gemm_lab.heuristics.decision_map import DecisionMap
from mali_gemm_lab.heuristics.query import Query
from mali_gemm_lab.heuristics.trees.nodes import Rules


@dataclass(frozen=True, eq=False)
class Heuristic:
    """Trees that choose a config, by the name of the decision that they make.

    Trees named after one of ACL's decisions take its place in ACL's chain. Those named "config"
    are asked first, and their leaves hold whole configs: `{"config": config}`. Wherever there is
    no tree, or a leaf has no answer, ACL's built-in rules answer.
    """

    name: str
    rules: Mapping[str, Rules] = field(repr=False)
    target: str | None = None  # used when the caller names none
    release: str | None = None  # if set, the trees belong to this release, whichever is asked for
    device: str | None = None  # for learned trees, where the times were measured
    driver: str | None = None
    changing_dtypes: tuple[str, ...] = ()  # those measured with a changing right operand too

    @classmethod
    def acl(cls, release: str | float = DEFAULT_RELEASE) -> Heuristic:
        """ACL's built-in rules."""
        release = normalise_release(release)
        return cls(f"ACL {release}", acl_rules(release), release=release)

    def decide(self, problem: Problem, target: str | None = None, **keywords: Any) -> Decision:
        """Choose a config for `problem`. The keywords are those of `lab.decide`."""
        return decide(problem, target, heuristic=self, **keywords)


def decide(
    problem: Problem,
    target: str | None,
    release: str | float = DEFAULT_RELEASE,
    heuristic: Heuristic | None = None,
    **device_facts: int,
) -> Decision:
    """Say which config ACL, or a heuristic, chooses for a problem. No device is opened.

    Args:
        problem: The product to choose for.
        target: A target ("g76") or a Mali's device name ("Mali-G610 r0p0").
        release: The release of ACL whose rules apply.
        heuristic: Learned trees or a loaded MLGO file, to be asked before ACL's rules.
        **device_facts: Any of `dot8`, `image2d`, `pitch_align`, `max_image_w`, `max_image_h`,
            `mmul`, `mmul_f16`, `rhs_lock_padding` and `rhs_values_constant`. The explanation lists
            what was assumed for those left out.

    Raises:
        Unsupported: ACL has no answer, as for MatMul in 21.02.
    """
    return Decision(_query(problem, target, release, heuristic, device_facts))


def decide_many(
    problem: Problem,
    target: str | None,
    release: str | float = DEFAULT_RELEASE,
    heuristic: Heuristic | None = None,
    *,
    m: ArrayLike | None = None,
    n: ArrayLike | None = None,
    k: ArrayLike | None = None,
    batch: ArrayLike | None = None,
    **device_facts: int,
) -> DecisionMap:
    """Decide for many shapes at once, as in `decide_many(problem, "g76", m=ms[:, None], n=ns)`.

    The arrays `m`, `n`, `k` and `batch` are broadcast together. `problem` supplies the type, the
    flags and any size that is left out. The other arguments are those of `decide`.
    """
    query = _query(problem, target, release, heuristic, device_facts)
    sizes = {
        name: whole_numbers(name, getattr(problem, name) if size is None else size)
        for name, size in {"m": m, "n": n, "k": k, "batch": batch}.items()
    }
    sizes["b"] = sizes.pop("batch")
    return DecisionMap(query, sizes)


def _query(
    problem: Problem,
    target: str | None,
    release: str | float,
    heuristic: Heuristic | None,
    facts: Mapping[str, Any],
) -> Query:
    release = normalise_release(release)
    if heuristic is None:
        heuristic = Heuristic.acl(release)
    if not isinstance(heuristic, Heuristic):
        raise ValueError(f"heuristic={heuristic!r:.80} is not a Heuristic: leave it out for ACL's")
    release = normalise_release(heuristic.release or release)
    target = heuristic.target if target is None else target
    own = {name: rules for name, rules in heuristic.rules.items() if not is_builtin(rules, release)}
    if target is None and not own:
        raise ValueError("ACL's rules depend on the GPU: give a target, such as 'g76'")
    return Query.checked(problem, target, release, facts, own, heuristic.name)


def choice_on(device: DeviceInfo, problem: Problem, acl: TargetRelease) -> Config | None:
    """ACL's config, if it has one. The device's own facts count if it is the target Mali."""
    if acl.target is None:
        return None
    facts = acl_device_facts(device, acl.target, acl.release)
    try:
        return decide(problem, acl.target, acl.release, None, **facts).config
    except Unsupported:
        return None
