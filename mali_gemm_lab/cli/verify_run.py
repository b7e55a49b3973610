"""What `verify --run` prints and writes."""

import math
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mali_gemm_lab.cli.options import rules, workload
from mali_gemm_lab.cli.output_files import check_outputs
from mali_gemm_lab.core.layers import Layer
from mali_gemm_lab.core.wording import duration
from mali_gemm_lab.formats import write_results
from mali_gemm_lab.formats.cltuner.reader import read_tuner_rows
from mali_gemm_lab.formats.workloads import Workload
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.targets import is_that_mali
from mali_gemm_lab.heuristics.acl.tuner_ids import has_digit_flags
from mali_gemm_lab.sweeps.acl_trial import Trial, Trials, TrialSettings, opened

_LIMIT_S = 600.0
_SIDES = ("without the files", "with the files")


def confirmed_by_run(arguments: Namespace) -> bool:
    found = workload.layers(arguments)
    check_outputs(arguments, "out")
    if arguments.timeout_s is not None and not arguments.timeout_s > 0:
        raise ValueError(
            f"--timeout {arguments.timeout_s:g} leaves no time: give a positive number"
        )
    settings = TrialSettings(
        target=arguments.target, release=arguments.release, device=arguments.device,
        prefix=arguments.acl, mlgo=arguments.mlgo, tuner=arguments.tuner,
        fast_math=arguments.fast_math, facts=rules.facts(arguments),
        limit_s=arguments.timeout_s or _LIMIT_S,
    )  # fmt: skip
    with_files = bool(arguments.mlgo or arguments.tuner)
    counts, results = Counter(found.layers), {}
    with opened(settings) as trials:
        print(f"ACL {trials.process.version} on {trials.device.name}, as a {trials.acl.target}:")
        for layer, count in counts.items():
            if trial := trials.run(layer):
                results[layer] = trial
                print(*_layer_lines(layer, count, trial, with_files), sep="\n", flush=True)
    if arguments.out:
        rows = [_row(layer, results.get(layer), trials) for layer in found.layers]
        write_results(pd.DataFrame(rows), arguments.out)
    verdicts = dict(_of_layers(results))
    verdicts.update([_of_mlgo(arguments.mlgo, results, trials.acl)] if arguments.mlgo else [])
    verdicts.update([_of_tuner(arguments.tuner, results)] if arguments.tuner else [])
    print("", *_totals(found, results, trials, with_files), *verdicts, sep="\n")
    if arguments.out:
        print(f"Wrote {len(found.layers):,} rows to {arguments.out}")
    return all(verdicts.values())


def _layer_lines(layer: Layer, count: int, trial: Trial, with_files: bool) -> Iterator[str]:
    name = f"{layer.name}: " if layer.name else ""
    yield f"\n{name}{layer}" + f" ({count} such layers)" * (count > 1)
    sides = zip(_SIDES, trial, strict=True) if with_files else [("ACL ran", trial.before)]
    for side, run in sides:
        time = run.fault or duration(run.time_us)
        yield f"  {side:<18} {run.chosen}: {time}"
        if not run.as_predicted:
            yield f"  {'but predicted':<18} {run.predicted}"


def _row(layer: Layer, trial: Trial | None, trials: Trials) -> dict[str, Any]:
    row: dict[str, Any] = {"name": layer.name or str(layer), "layer": str(layer)}
    before, after = trial or (None, None)
    return row | {
        "method": after.chosen.method if after else "other",
        "predicted_method": after.predicted.method if after else "",
        "predicted_config": after.predicted.config if after else "",
        "acl_config": after.chosen.config if after else "",
        "before_config": before.chosen.config if before else "",
        "before_us": before.time_us if before else math.nan,
        "after_us": after.time_us if after else math.nan,
        "beyond_noise": bool(trial and trial.differs_beyond_noise),
        "tuner_rows_used": after.side.rows_used if after and after.side else 0,
        "reason": (after.fault or before.fault) if before and after else "the lab cannot run it",
        "device": trials.device.name,
        "acl": trials.process.version,
        "target": trials.acl.target,
    }


def _totals(
    found: Workload, results: Mapping[Layer, Trial], trials: Trials, with_files: bool
) -> Iterator[str]:
    timed = [results[one] for one in found.layers if one in results and results[one].timed]
    if not timed:
        return
    before = sum(trial.before.time_us for trial in timed)
    after = sum((t.after if t.differs_beyond_noise else t.before).time_us for t in timed)
    gain = (
        f" without the files and {duration(after)} with them ({before / after:.2f}x). A difference "
        "within the noise counts as none"
    )
    yield (
        f"{len(timed):,} of {len(found.layers):,} layers ran. With their transforms, they take "
        f"{duration(before)}{gain * with_files}."
    )
    if found.model:
        ran = {layer for layer, trial in results.items() if trial.timed}
        yield f"The total covers {found.coverage().share_in(ran)}."
    if not is_that_mali(name := trials.device.name, str(trials.acl.target), trials.acl.release):
        yield f"These are times of {name}. They say nothing about a Mali {trials.acl.target}."
        if not trials.device.info.has_image_from_buffer:
            yield (
                "This device cannot read a buffer as an image. Where a Mali would, ACL takes "
                "another config here, so these times cannot be compared with those of a sweep."
            )


def _of_layers(results: Mapping[Layer, Trial]) -> Iterator[tuple[str, bool]]:
    """Sentences, each with whether it is good news. They count distinct layers."""
    trials = list(results.values())
    if wrong := sum(not all(run.as_predicted for run in trial) for trial in trials):
        yield f"The prediction was WRONG for {wrong:,} of {len(trials):,} distinct layers.", False
    elif trials:
        yield f"ACL did as predicted in {len(trials):,} of {len(trials):,} distinct layers.", True
    if broken := sum(bool(t.after.fault) and not t.before.fault for t in trials):
        yield f"The files BREAK {broken:,} of them, which run without the files.", False
    if faulty := sum(bool(t.before.fault) and t.before.chosen.method != "refused" for t in trials):
        yield f"ACL failed, or gave a wrong result, on {faulty:,} of them without the files.", False
    if not any(trial.timed for trial in trials):
        yield "Nothing is proved: no layer ran both without and with the files.", False


def _of_mlgo(name: str, results: Mapping[Layer, Trial], acl: TargetRelease) -> tuple[str, bool]:
    if changed := sum(t.before.chosen != t.after.chosen for t in results.values() if t.timed):
        return f"{name} took effect: it changed the config of {changed:,} of them.", True
    why = f"It has no other choice than ACL's own for these layers on {acl.target}."
    return f"{name} had NO effect. {why if acl.in_mlgo else acl.why_not_in_mlgo}", False


def _of_tuner(name: str, results: Mapping[Layer, Trial]) -> tuple[str, bool]:
    sides = [trial.after.side for trial in results.values() if trial.after.side]
    launches = [launch for side in sides for launch in side.launches]
    if used := sum(side.rows_used for side in sides):
        moved = sum(launch.local_size != launch.untuned_local_size for launch in launches)
        return (
            f"{name} took effect: ACL found a row for {used:,} of {len(launches):,} launches, and "
            f"{moved:,} of those got another local size than ACL's own."
        ), True
    rows = read_tuner_rows(Path(name))
    if any(row.gemm and has_digit_flags(row.id, row.gemm) for row in rows):
        return (
            f"{name} had NO effect: its ids spell flags as 1 and 0, where ACL needs true and "
            "false. Export it again with this release of the lab."
        ), False
    example = next((f", such as {i}" for side in sides for i in side.ids if "_mm_" in i), "")
    return (
        f"{name} had NO effect: it has none of the ids that ACL looked for{example}. Check its "
        "target, its compute units, and that it was made for this model and this MLGO file."
    ), False
