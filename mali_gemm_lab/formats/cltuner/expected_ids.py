"""The ids under which ACL may look a product's kernel up. A row with any other is never used."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.conv_form import IM2COL, POINTWISE, ConvForm
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.tuner_ids import GemmId, id_for

# Two problems may have one id, and then the surer derivation wins.
SEEN, SEEN_WITH_OTHER_EPILOGUE, DERIVED, GUESSED = range(4)


def expected_ids(
    problem: Problem, config: Config, acl: TargetRelease, seen: Sequence[GemmId]
) -> Iterator[tuple[int, GemmId]]:
    """Each id with how sure it is. `seen` are those of a real run, perhaps with other configs."""
    for rank, gemm in _ranked(problem, config, acl, seen):
        # Whether the device has dot8 is up to its driver.
        for has_dot8 in (False, True) if "{has_dot8}" in gemm.form.template else (False,):
            yield rank, replace(gemm, has_dot8=has_dot8)


def is_guessed(problem: Problem) -> bool:
    """Whether a bare product could be a layer's, whose id needs more than the product holds."""
    return problem.op == "gemm" and problem.conv_form is None and problem.mac_share is None


def _ranked(
    problem: Problem, config: Config, acl: TargetRelease, seen: Sequence[GemmId]
) -> Iterator[tuple[int, GemmId]]:
    for gemm in seen:
        for reading in filter(lambda one: _same_product(one, problem), gemm.readings()):
            epilogues = [(p.bias, p.activation is not None) for p in (reading, problem)]
            rank = SEEN if epilogues[0] == epilogues[1] else SEEN_WITH_OTHER_EPILOGUE
            yield from ((rank, one) for one in _as_seen(gemm, reading, config, acl))
    yield DERIVED, (own := id_for(problem, config, acl))
    if problem.conv_form is None:
        # This mark is the calling operator's setting, whether or not there is a bias.
        yield DERIVED, replace(own, marks=own.marks - {"broadcast_bias"})
    side = math.isqrt(problem.m)
    if not seen and problem.op == "gemm" and problem.conv_form is None:
        for kind in (IM2COL, POINTWISE) if problem.batch == 1 and side**2 == problem.m else ():
            yield GUESSED, id_for(replace(problem, conv_form=ConvForm(kind, side)), config, acl)


def _same_product(reading: Problem, problem: Problem) -> bool:
    """An 8-bit id may not record the sign."""
    fields = ("m", "n", "k", "batch", "op", "adj_lhs", "adj_rhs")
    same_type = reading.dtype == problem.dtype or (
        reading.quantized and problem.quantized and problem.op == "gemm"
    )
    return same_type and all(getattr(reading, name) == getattr(problem, name) for name in fields)


def _as_seen(
    gemm: GemmId, reading: Problem, config: Config, acl: TargetRelease
) -> Iterator[GemmId]:
    """`gemm`, as it will read once ACL runs `config`."""
    if gemm.config.family == config.family:
        own = id_for(reading, config, acl)
        yield replace(gemm, config=own.config, target=own.target)
        return
    # Some families' ids do not say whether a convolution is 1 x 1.
    forms = [reading.conv_form and replace(reading.conv_form, kind=k) for k in (IM2COL, POINTWISE)]
    for form in forms:
        own = id_for(replace(reading, conv_form=form), config, acl)
        yield replace(own, marks=own.marks - ({"broadcast_bias"} - gemm.marks))
