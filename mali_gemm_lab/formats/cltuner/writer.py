"""Write tuned local sizes as a CLTuner file, under the ids that ACL will look up."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.plan import Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.families.launches.grid import default_local_size
from mali_gemm_lab.formats.cltuner.ids import GemmId, without_lws
from mali_gemm_lab.formats.cltuner.reader import TunerRow, read_tuner_rows
from mali_gemm_lab.formats.measured_device import check_one_setup, warn_if_foreign
from mali_gemm_lab.formats.text_files import write_text
from mali_gemm_lab.heuristics import Heuristic, decide
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease

HANDING_OVER = """\
Wrote {path}. Its ids hold block sizes, so load it with the same MLGO file, or none:
  ACL               tuner.load_from_file("{path}"); CLScheduler::get().default_init(&tuner)
  graph examples    --enable-tuner --tuner-file={path}
  Arm NN            the GpuAcc runtime options TuningFile="{path}" and TuningLevel=0
  ExecuteNetwork    --tuning-path {path} --tuning-level 0
  TFLite delegate   gpu-tuning-file={path}, gpu-tuning-level=0 (some releases ignore these)"""

# An older driver calls the G610 "Mali-LODX", which ACL takes for a generic Valhall.
_OTHER_TARGET = {"g610": "valhall"}


class Tuned(NamedTuple):
    problem: Problem
    config: Config
    target: str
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
    print(HANDING_OVER.format(path=file))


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
        base: A tuner file that ACL saved for the same model. It supplies what a frame lacks: a
            convolution's width and height, and the fused operations. Its other rows are kept.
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
                tuned.append(Tuned(problem, config, name, lws))
        if not any(item.problem == problem for item in tuned):
            left_out.append(f"\n  {problem}: {_why(chosen.get(target), case.reason)}")
    if not tuned:
        raise ValueError(f"there is no tuned local size to write{''.join(left_out[:10])}")
    if left_out:
        warnings.warn(f"left out of the tuner file:{''.join(left_out)}", stacklevel=2)
    warn_if_foreign(device, target, release)
    if base is None:
        warnings.warn(
            "ACL ignores a row unless bias, activation and a convolution's width and height are "
            "as in its id; these follow the frame, for plain products and square images. To be "
            "sure, give a tuner file that ACL saved as base= (--tuner-base)",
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
    if other := _OTHER_TARGET.get(target):
        with suppress(Unsupported):
            chosen[other] = decide(problem, other, acl.release, heuristic).config
    return chosen


def _best_size(problem: Problem, config: Config, timed: pd.DataFrame) -> Sizes | None:
    """The fastest of several timed sizes. ACL's own stays unless the gain exceeds the noise."""
    if config.tuner_id_form is None:
        return None
    values = without_lws(config).parameters()
    same = timed[(timed["family"] == config.family) & (timed["m0"] == values["m0"])]
    default = default_local_size(problem, values["n0"])  # type: ignore[arg-type]
    times = {}
    for row in same.sort_values("time_us", ascending=False).itertuples():
        measured = families.config(row.config)
        if without_lws(measured) == without_lws(config):
            times[measured.lws or default] = row
    if len(times) < 2:
        return None
    best, own = min(times, key=lambda lws: times[lws].time_us), config.lws or default
    if own not in times:
        return best
    # A missing percentile is NaN, and then `max` and `min` return their first argument.
    slow_best = max(times[best].time_us, times[best].time_p80_us)
    quick_own = min(times[own].time_us, times[own].time_p20_us)
    return best if slow_best < quick_own else own


def _why(config: Config | None, reason: str) -> str:
    if config is None:
        return reason
    if config.tuner_id_form is None:
        return f"the lab does not know ACL's id for {config.family}"
    return f"{without_lws(config)} has fewer than two timed local sizes: sweep it with several lws"


def _text(tuned: list[Tuned], kept: list[TunerRow], units: int) -> str:
    sizes: dict[str, tuple[Sizes, int | None]] = {}
    # Two problems may have one id. The surest ways to derive an id come first, and they win.
    for ids_of in (_seen_exactly, _seen_with_other_epilogue, _plain, _square):
        for item in tuned:
            for gemm in ids_of(item, kept):
                sizes.setdefault(str(replace(gemm, compute_units=units)), (item.lws, None))
    for row in kept:
        sizes.setdefault(row.id, (row.lws, row.wbsm))
    with_wbsm = any(row.wbsm is not None for row in kept)
    lines = [
        ";".join(map(str, [name, *lws, *([wbsm or 0] if with_wbsm else [])]))
        for name, (lws, wbsm) in sizes.items()
    ]
    # ACL refuses a blank row, so the file ends with one line feed.
    return "\n".join(["lws wbsm" if with_wbsm else "lws", *lines, ""])


def _id(item: Tuned, marks: set[str], d1: int, d2: int) -> GemmId:
    problem = item.problem
    return GemmId(
        without_lws(item.config), frozenset(marks), problem.dtype,
        d1, problem.n, problem.k, d2, item.target, 0,
    )  # fmt: skip


def _epilogues(problem: Problem) -> Iterator[set[str]]:
    """`broadcast_bias` is the calling operator's setting, whether or not there is a bias."""
    marks = {"no_pad_y"} | ({"add_bias"} if problem.bias else set())
    marks |= {"fused_activation"} if problem.activation else set()
    yield marks | {"broadcast_bias"}
    yield marks


def _plain(item: Tuned, kept: list[TunerRow]) -> Iterator[GemmId]:
    for marks in _epilogues(item.problem):
        yield _id(item, marks, item.problem.m, item.problem.batch)


def _square(item: Tuned, kept: list[TunerRow]) -> Iterator[GemmId]:
    side = math.isqrt(item.problem.m)
    if not kept and item.problem.batch == 1 and side * side == item.problem.m:
        marks = next(_epilogues(item.problem))
        yield from _as_planes(item, marks, side, side)


def _as_planes(item: Tuned, marks: set[str], width: int, height: int) -> Iterator[GemmId]:
    flat = marks - {"3di", "3do"}
    yield _id(item, flat | {"3do"}, width, height)
    # With both sides 3-D, the native kernel takes the planes for batches and marks neither.
    form = item.config.tuner_id_form
    both = {"3di", "3do"} if form and form.marks_both_3d else set()
    yield _id(item, flat | both, width, height)


def _seen(item: Tuned, kept: list[TunerRow], exactly: bool) -> Iterator[GemmId]:
    """The ids of `kept` for this shape, as they will read with the config that ACL now runs."""
    problem = item.problem
    for gemm, planes in product((row.gemm for row in kept if row.gemm), (False, True)):
        if (gemm.n, gemm.k, gemm.dtype) != (problem.n, problem.k, problem.dtype):
            continue
        rows = (gemm.d1 * gemm.d2, 1) if planes else (gemm.d1, gemm.d2)
        possible = "3do" in gemm.marks or gemm.ambiguous if planes else "3do" not in gemm.marks
        epilogue = ("add_bias" in gemm.marks, "fused_activation" in gemm.marks)
        if not possible or rows != (problem.m, problem.batch):
            continue
        if exactly and epilogue != (problem.bias, problem.activation is not None):
            continue
        marks = set(gemm.marks)
        if gemm.config.family == item.config.family:
            yield _id(item, marks, gemm.d1, gemm.d2)
        elif planes:
            yield from _as_planes(item, marks | {"no_pad_y"}, gemm.d1, gemm.d2)
        else:
            yield _id(item, marks | {"no_pad_y"}, gemm.d1, gemm.d2)


def _seen_exactly(item: Tuned, kept: list[TunerRow]) -> Iterator[GemmId]:
    return _seen(item, kept, exactly=True)


def _seen_with_other_epilogue(item: Tuned, kept: list[TunerRow]) -> Iterator[GemmId]:
    return _seen(item, kept, exactly=False)
