"""The `kernel_hash` of a row, `<code>-<plan>`: it follows what runs, and ignores comments.

Stored rows are found by these digests, so any change to how they are made has every row measured
again. They use no `repr` and no `hash`, which differ between processes and between versions.
"""

import hashlib
import json
from functools import lru_cache

import numpy as np

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import ConfigRefused
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Image, Launch, Plan
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.support.planning import plan
from mali_gemm_lab.families.support.source import kernel_source, without_comments

_DIGITS = 12


def kernel_hash(config: Config, problem: Problem, device: DeviceInfo) -> str:
    """The hash that measuring this point would store. A row with another one is out of date."""
    try:
        return outcome_hash(config, plan(config, Job.measuring(problem), device))
    except ConfigRefused as refusal:
        return outcome_hash(config, refusal)


def outcome_hash(config: Config, outcome: Plan | ConfigRefused) -> str:
    """The `kernel_hash` of a point that has been planned already."""
    facts = _plan_facts(outcome) if isinstance(outcome, Plan) else outcome.reasons
    return f"{code_hash(type(config))}-{_digest(_as_json(facts))}"


def code_hash(family: type[Config]) -> str:
    """The part that all of a family's rows share, on every device."""
    own = (getattr(family, name) for name in ("source", "kernel_name") if hasattr(family, name))
    return source_hash(*map(kernel_source, family.kernel_files), *own)


def code_part(stored_hash: str) -> str:
    """The `code_hash` within a stored hash. The first release stored that part alone."""
    return stored_hash.partition("-")[0]


@lru_cache(maxsize=256)
def source_hash(*sources: str) -> str:
    return _digest("\0".join(map(without_comments, sources)))


def _plan_facts(planned: Plan) -> tuple[object, ...]:
    buffers = [(b.name, b.dtype.str, b.shape, b.padded_shape) for b in planned.buffers]
    return buffers, list(map(_launch_facts, planned.launches)), planned.emulated


def _launch_facts(launch: Launch) -> tuple[object, ...]:
    """All but `k_step`, which only scales the compiler's figures."""
    program = source_hash(launch.program.source), launch.program.options
    sizes = launch.global_size, launch.local_size, launch.needs_local_size
    return launch.name, program, launch.kernel, launch.args, sizes, launch.phase


def _plain(value: Image | np.generic) -> object:
    return {"image": value.buffer} if isinstance(value, Image) else value.item()


_as_json = json.JSONEncoder(default=_plain, check_circular=False).encode


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:_DIGITS]
