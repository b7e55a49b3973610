"""Write tuned local sizes as a CLTuner file, under the ids that ACL will look up."""

import re
import warnings
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.analysis.verdicts import leaders, verdicts
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.plan import DRIVERS_CHOICE, Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.core.verdict import FASTER
from mali_gemm_lab.families.support.planning import multiply_launch
from mali_gemm_lab.formats.cltuner import authorship
from mali_gemm_lab.formats.cltuner.expected_ids import expected_ids, is_guessed
from mali_gemm_lab.formats.cltuner.reader import TunerRow, read_tuner_rows
from mali_gemm_lab.formats.cltuner.tuner_file import is_tunable
from mali_gemm_lab.formats.handing_over import tuner_steps
from mali_gemm_lab.formats.measured_device import check_one_setup, warn_if_foreign
from mali_gemm_lab.formats.mlgo.reader import MlgoFile
from mali_gemm_lab.formats.remedies import GIVE_A_BASE
from mali_gemm_lab.formats.text_files import write_text
from mali_gemm_lab.heuristics import Heuristic, decide
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.tuner_ids import as_in_id

_OLDER_NAMES = {"g610": "Mali-LODX"}  # an older driver's name, which ACL takes for another GPU


class NothingTuned(ValueError):
    """No config that ACL will run was timed at two local sizes."""


class Tuned(NamedTuple):
    problem: Problem
    config: Config
    acl: TargetRelease
    lws: Sizes


def write_tuner(
    frame: pd.DataFrame,
    path: PathLike,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    compute_units: int | None = None,
    base: PathLike | None = None,
    release: str | None = None,
) -> None:
    """Write a CLTuner file, and print how to hand it to ACL.

    `path` is the file to write. The other arguments are those of `tuner_text`.
    """
    file = as_path(path)
    text = tuner_text(
        frame, target, heuristic, compute_units=compute_units, base=base, release=release
    )
    write_text(file, text)
    mlgo = heuristic.name if isinstance(heuristic, MlgoFile) else "FILE.mlgo" if heuristic else None
    company = "together with its MLGO file" if mlgo else "without an MLGO file"
    print(f"Wrote {file}. Its ids hold block sizes, so load it {company}:")
    print(tuner_steps(str(file), mlgo))


def write_untuned(path: PathLike, base: PathLike | None) -> None:
    """Write a file that adds nothing to `base`."""
    write_text(as_path(path), "lws\n" if base is None else as_path(base).read_text("utf-8-sig"))


def tuner_text(
    frame: pd.DataFrame,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    compute_units: int | None = None,
    base: PathLike | None = None,
    release: str | None = None,
) -> str:
    """Return a CLTuner file with the best local size for each config that ACL will run.

    Args:
        frame: One device's results, in which those configs were timed at several local sizes.
        target: The Mali that the file is for. It defaults to the frame's.
        heuristic: The MLGO file that ACL will load too, if there is one.
        compute_units: The Mali's number of cores, which is part of every id. Left out, it is read
            from `base` or from the device's name.
        base: A tuner file that ACL saved for the same model. Its other rows are kept. For bare
            products, it supplies a convolution's width and height, and the fused operations.
        release: The release of ACL. It defaults to the frame's.

    Raises:
        ValueError: No config has two timed local sizes, or the compute units are unknown.
    """
    rows, cases, choices = match_choices(frame, target, heuristic, release)
    check_one_setup(choices)
    device, target, release = choices.iloc[0][["device", "target", "release"]]
    kept = [] if base is None else read_tuner_rows(as_path(base))
    units = compute_units_for(device, compute_units, kept)
    tuned, left_out = [], []
    for case in choices.itertuples():
        problem = problem_of(case)
        timed = rows[(cases == case.Index) & (rows["time_us"] > 0) & (rows["status"] == "ok")]
        chosen = _choices(problem, case.config, TargetRelease(target, release), heuristic)
        for name, config in chosen.items():
            if lws := _best_size(problem, config, timed):
                tuned.append(Tuned(problem, config, TargetRelease(name, release), lws))
        if not any(item.problem == problem for item in tuned):
            left_out.append(f"\n  {problem}: {_why(chosen.get(target), case.reason)}")
    if not tuned:
        raise NothingTuned(f"there is no tuned local size to write{''.join(left_out[:10])}")
    if left_out:
        warnings.warn(f"left out of the tuner file:{''.join(left_out)}", stacklevel=2)
    warn_if_foreign(device, target, release)
    if base is None and any(is_guessed(item.problem) for item in tuned):
        warnings.warn(
            "ACL ignores a row unless bias, activation and a convolution's width and height are "
            "as in its id; these follow the frame, for plain products and square images. To be "
            f"sure, {GIVE_A_BASE}",
            stacklevel=2,
        )
    return _text(tuned, kept, units)


def compute_units_for(device: str, given: int | None, base: list[TunerRow]) -> int:
    if given is not None:
        return as_int_between("compute_units", given, 1, 9999)
    seen = {int(units) for row in base for units in re.findall(r"_MP([0-9]{1,4})$", row.id)}
    seen = seen or {int(units) for units in re.findall(r"Mali-.*\bM[CP]([0-9]{1,4})\b", device)}
    if len(seen) != 1:
        raise ValueError(
            "a tuner file's ids hold the GPU's number of compute units, which `mali-gemm-lab "
            "doctor` shows there: give it, as in compute_units=4 (--compute-units 4) for an RK3588"
        )
    return seen.pop()


def _choices(
    problem: Problem, text: str, acl: TargetRelease, heuristic: Heuristic | None
) -> dict[str, Config]:
    """What ACL will run, by each name that it may give this GPU."""
    target = str(acl.target)
    chosen = {target: families.config(text)} if text else {}
    if older := _OLDER_NAMES.get(target):
        with suppress(Unsupported):
            decision = decide(problem, older, acl.release, heuristic)
            chosen.setdefault(str(decision.target), decision.config)
    return chosen


def _best_size(problem: Problem, config: Config, timed: pd.DataFrame) -> Sizes | None:
    """The fastest of several timed sizes. ACL's own stays unless the gain exceeds the noise."""
    if not is_tunable(config):
        return None
    same = timed[timed["family"] == config.family]
    default = multiply_launch(replace(config, lws=None), problem).local_size
    own = config.lws or default
    places: dict[Sizes, int] = {}
    for row in same.sort_values("time_us", ascending=False).itertuples():
        measured = families.config(row.config)
        lws = measured.lws or default
        # The baseline is the very row that ACL's launch has, even if a twin of it was luckier.
        if as_in_id(measured, problem) == as_in_id(config, problem) and (
            lws != own or own not in places or same.at[places[own], "config"] != str(config)
        ):
            places[lws] = row.Index
    if len(places) < 2:
        return None
    sizes = {place: lws for lws, place in places.items()}
    if own not in places:
        return sizes[same.loc[list(sizes), "time_us"].idxmin()]
    rivals = [place for place in sizes if place != places[own]]
    [leader] = leaders(verdicts(same, pd.Series(places[own], rivals))).itertuples()
    return sizes[leader.Index] if leader.verdict == FASTER else own


def _why(config: Config | None, reason: str) -> str:
    if config is None:
        return reason
    if config.uses_mmul:
        return "no tuner file changes the local size of an MMUL kernel"
    if config.tuner_id_form is None:
        return f"the lab does not know ACL's id for {config.family}"
    return f"{config} has fewer than two timed local sizes: time it with several"


def _text(tuned: list[Tuned], kept: list[TunerRow], units: int) -> str:
    seen = [row.gemm for row in kept if row.gemm]
    ranked = [
        (rank, str(replace(gemm, compute_units=units)), item.lws)
        for item in tuned
        for rank, gemm in expected_ids(item.problem, item.config, item.acl, seen)
    ]
    sizes: dict[str, tuple[Sizes, int | None]] = {}
    for _, name, lws in sorted(ranked, key=lambda entry: entry[0]):
        sizes.setdefault(name, (lws, None))
    for row in kept:
        # The lab's first release spelt its own rows' flags in a way that ACL passes over.
        sizes.setdefault(str(row.gemm) if row.by_lab and row.gemm else row.id, (row.lws, row.wbsm))
    own = sizes.keys() - {row.id for row in kept if not row.by_lab}
    device = f"{tuned[0].acl.target}_MP{units}"
    sizes |= dict.fromkeys(authorship.listings(own, device), (DRIVERS_CHOICE, None))
    with_wbsm = any(row.wbsm is not None for row in kept)
    lines = [
        ";".join(map(str, [name, *lws, *([wbsm or 0] if with_wbsm else [])]))
        for name, (lws, wbsm) in sizes.items()
    ]
    # ACL refuses a blank row, so the file ends with one line feed.
    return "\n".join(["lws wbsm" if with_wbsm else "lws", *lines, ""])
