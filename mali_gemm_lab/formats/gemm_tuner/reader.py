"""The benchmark JSONs of ACL's `examples/gemm_tuner`, as the results frame."""

import json
import math
import re
import warnings
from collections import defaultdict
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.tuner_forms import GemmTunerStrategy
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.recordings import replay
from mali_gemm_lab.formats.text_files import read_text
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE

MAX_FILE_MIB = 16
# Never the lab's protocol, so these times are not pooled with checked ones.
PROTOCOL = "acl-gemm_tuner-unchecked"
# What GemmTuner.py looks for, and what the script writes in 23.11 and in 21.02.
SUFFIXES = (".gemmtuner_benchmark", ".mlgo_benchmark", ".gemm_benchmark")

_MICROSECONDS = {"ns": 1e-3, "us": 1.0, "ms": 1e3, "s": 1e6}
_TIMER = "OpenCLTimer/"


class Experiment(NamedTuple):
    """What one benchmark file timed."""

    problem: Problem
    config: Config
    protocol: str


Samples = dict[str, list[float]]  # microseconds, by kernel


def read_gemm_tuner(
    path: PathLike,
    device: str,
    *,
    driver: str = "",
    target: str | None = None,
    release: str = DEFAULT_RELEASE,
) -> pd.DataFrame:
    """Read the benchmark files of ACL's gemm_tuner as a results frame.

    Repeated runs of a point are pooled, and a warning lists the files that cannot be read. ACL
    checks no output, so these rows get a `protocol` of their own.

    Args:
        path: One benchmark file, or a folder to search for them.
        device: The GPU that ran them, which the files do not name.
        driver: The version of its driver.
        target: The Mali whose built-in choices are marked. It defaults to `device`, if a Mali.
        release: The release of ACL whose rules apply.
    """
    if not isinstance(device, str) or not device.strip():
        raise ValueError("these files name no device: give it, as in device='Mali-G610 r0p0'")
    device = device.strip()
    runs: dict[Experiment, list[Samples]] = defaultdict(list)
    faults = []
    for file in _files(as_path(path)):
        try:
            experiment, samples = _read(file)
        except ValueError as error:
            faults.append(f"\n  {error}")
        else:
            runs[experiment].append(samples)
    if not runs:
        raise ValueError(f"no benchmark of gemm_tuner could be read:{''.join(faults[:10])}")
    if faults:
        warnings.warn(f"left out {len(faults)} benchmark files:{''.join(faults)}", stacklevel=2)
    frame = results_frame(
        {"device": device, "driver": driver, "protocol": experiment.protocol}
        | experiment.problem.columns()
        | {"config": str(experiment.config)}
        | _times(repeats)
        for experiment, repeats in runs.items()
    )
    target = target or (device if "mali-" in device.lower() else None)
    problems = dict.fromkeys(experiment.problem for experiment in runs)
    return replay(frame, problems, target=target, release=release)


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    found = [file for file in path.rglob("*_benchmark") if file.suffix in SUFFIXES]
    if not found:
        raise ValueError(
            f"no file below {path} ends in {' or '.join(SUFFIXES)}: "
            "give the folder that cl_gemm_benchmark.sh wrote with -o"
        )
    return sorted(found)


def _read(file: Path) -> tuple[Experiment, Samples]:
    text = read_text(file, MAX_FILE_MIB)
    try:
        record = json.loads(text)
        [(binary, test)] = record["tests"].items()
        return _experiment(binary, record["CommandLine"]), _samples(test.get("measurements") or {})
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}: not JSON, perhaps since the benchmark crashed: run it again"
    except (KeyError, TypeError, AttributeError, RecursionError, OverflowError):
        cause = "no CommandLine and timed test: give a benchmark's JSON, not GemmTuner.py's summary"
    except ValueError as error:
        cause = "it must hold one test" if "unpack" in str(error) else str(error)
    raise ValueError(f"{file}: {cause}")


def _programs() -> dict[str, tuple[str, GemmTunerStrategy]]:
    """The family and strategy of each of gemm_tuner's programs, by the program's name."""
    return {
        f"cl_gemm{'lowp' if 'qasymm8' in strategy.dtypes else ''}_{strategy.name}": (name, strategy)
        for name, family in families.all_families().items()
        if (strategy := family.gemm_tuner_strategy)
    }


def _experiment(binary: str, command: str) -> Experiment:
    listed = re.search(r"--example_args=[\"']?([^\s\"']+)", command)
    programs, file_name = _programs(), binary.rpartition("/")[2]
    # One program's name begins with another's, so the longest that matches is the one meant.
    name = max((name for name in programs if name in file_name), key=len, default="")
    if not name or listed is None:
        raise ValueError(f"{binary[:80]!r} is not one of gemm_tuner's programs with --example_args")
    family, (_, dtypes, columns) = programs[name]
    # Options may be the last items of the list, or may follow it.
    options = dict(re.findall(r"--(type|tuner-mode)=(\w+)", command))
    texts = [text for text in listed[1].split(",") if text and not text.startswith("--")]
    if len(texts) != 4 + len(columns):
        raise ValueError(f"--example_args must be M,N,K,B,{','.join(columns)}: check the CSVs")
    m, n, k, batch, *blocks = map(spreadsheet.read_int, texts)
    values: dict[str, Any] = dict(zip(columns, blocks, strict=True))
    if values.get("h0") == 0:
        values["h0"] = max(n // max(values["n0"], 1), 1)
    problem = Problem(m, n, k, batch, dtype=options.get("type", dtypes[0]))
    mode = options.get("tuner-mode", "rapid").lower()
    return Experiment(problem, families.config(family, **values), f"{PROTOCOL}-{mode}")


def _samples(measurements: dict[str, Any]) -> Samples:
    found = {}
    for name, measurement in measurements.items():
        if name.startswith(_TIMER):
            scale = _MICROSECONDS[measurement.get("unit", "ms")]
            if not isinstance(measurement["raw"], list):
                raise ValueError(f"{name} has no list of samples")
            times = [float(sample) * scale for sample in measurement["raw"]]
            if not times or not all(0 <= time < math.inf for time in times):
                raise ValueError(f"{name} has no samples, or one that is not a time")
            kernel = name.removeprefix(_TIMER)
            found[re.sub("^gemm_(?=reshape_)", "", kernel)] = times
    if len({len(times) for times in found.values()}) > 1:
        raise ValueError("its kernels have different numbers of samples")
    return found


def _times(repeats: list[Samples]) -> dict[str, Any]:
    timed = [run for run in repeats if any("_mm_" in name and all(run[name]) for name in run)]
    if not timed:
        return {"status": "refused", "reason": "ACL's benchmark recorded no time for the multiply"}
    calls = np.concatenate([np.sum(list(run.values()), axis=0) for run in timed])
    low, median, high = np.percentile(calls, [20, 50, 80])
    launches = {
        name: float(np.median([time for run in timed for time in run.get(name, [])]))
        for name in dict.fromkeys(
            chain(*timed)
        )  # a name holds the local size, which runs tune anew
    }
    return {
        "status": "ok",
        "time_us": median,
        "time_p20_us": low,
        "time_p80_us": high,
        "samples": len(calls),
        "launches": json.dumps(launches),
    }
