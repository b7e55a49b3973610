"""The finalists as input for ACL's `examples/gemm_tuner`, so that its binaries can confirm them."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from mali_gemm_lab import families
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.analysis.frame import of_acls_families
from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.tuner_forms import GemmTunerStrategy
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.families.launches.grid import VECTOR_WIDTHS
from mali_gemm_lab.formats.measured_device import check_one_setup, warn_if_foreign
from mali_gemm_lab.formats.text_files import write_text
from mali_gemm_lab.heuristics import Heuristic

INSTRUCTIONS = "README.txt"
_HANDING_OVER = """\
Copy this folder to the board. In it, with ACL's examples/gemm_tuner/cl_gemm_benchmark.sh and
BINARIES set to the folder of ACL's benchmark_cl_gemm* programs, run:

{commands}

ACL times no reshape of the right operand, no bias and no activation, and checks no result.
Its 8-bit reshaped_rhs_only program includes the output stage. Each run tunes its own local size.
Read its times with lab.formats.read_gemm_tuner("results", device="the board's GPU").
"""
# Without -t, the script gives its results a suffix that GemmTuner.py does not look for.
_COMMAND = (
    'mkdir -p results && cl_gemm_benchmark.sh -s {strategy} -d {dtype} -e "$BINARIES" '
    "-g {stem}_shapes.csv -c {stem}_configs.csv -o results/{stem} -t gemmtuner_benchmark"
)


def write_gemm_tuner(
    frame: pd.DataFrame,
    folder: PathLike,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    finalists: int = 3,
    release: str | None = None,
) -> None:
    """Write the input files of ACL's gemm_tuner into a folder, and print how to run it.

    `folder` is made if it does not exist. The other arguments are those of `gemm_tuner_texts`.
    """
    place = as_path(folder)
    texts = gemm_tuner_texts(frame, target, heuristic, finalists=finalists, release=release)
    try:
        place.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ValueError(f"cannot make {place}: {error.strerror}; choose another place") from None
    for name, text in texts.items():
        write_text(place / name, text)
    print(f"Wrote {len(texts)} files in {place}.", texts[INSTRUCTIONS], sep="\n", end="")


def gemm_tuner_texts(
    frame: pd.DataFrame,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    finalists: int = 3,
    release: str | None = None,
) -> dict[str, str]:
    """Return the files with which ACL's gemm_tuner can time the best configs again.

    Args:
        frame: One device's results.
        target: The Mali whose built-in choices are timed too. It defaults to the frame's.
        heuristic: A heuristic whose choices are timed too.
        finalists: How many of each problem's fastest configs to include.
        release: The release of ACL. It defaults to the frame's.

    Returns:
        Each file's text by its name: a CSV of shapes and a CSV of configs for each type and
        strategy, and a README.txt with the commands.

    Raises:
        ValueError: gemm_tuner can run none of the configs.
    """
    finalists = as_int_between("finalists", finalists, 1, 1000)
    rows, cases, choices = match_choices(frame, target, None, release)
    check_one_setup(choices, needs_target=False)
    chosen = [choices["config"]]
    if heuristic is not None:
        chosen.append(match_choices(frame, target, heuristic, release).choices["config"])
    timed = rows[(rows["status"] == "ok") & (rows["time_us"] > 0) & of_acls_families(rows)]
    ranked = timed.sort_values("time_us", kind="stable")["config"].groupby(cases).agg(list)

    runs: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
    left_out: dict[str, dict[str, None]] = defaultdict(dict)
    for case in choices.itertuples():
        problem = problem_of(case)
        shape = f"{problem.m},{problem.n},{problem.k},{problem.batch}"
        rivals = [texts[case.Index] for texts in chosen if texts[case.Index]]
        for config, fault in _entrants(problem, ranked.get(case.Index, []), rivals, finalists):
            if fault:
                left_out[fault][f"{problem}: {config}"] = None
            else:
                runs[problem.dtype, _strategy(config).name].append((shape, _line(config)))
    listing = "".join(
        f"\n  {fault}: {len(points)}, such as {next(iter(points))}"
        for fault, points in left_out.items()
    )
    if not runs:
        raise ValueError(f"gemm_tuner can run none of these results: sweep ACL's families{listing}")
    if listing:
        warnings.warn(f"left out of gemm_tuner's files:{listing}", stacklevel=2)
    warn_if_foreign(*choices.iloc[0][["device", "target", "release"]])
    return _files(runs)


def _entrants(
    problem: Problem, ranked: list[str], rivals: list[str], places: int
) -> Iterator[tuple[Config, str]]:
    """Configs, each with the reason why gemm_tuner cannot run it, or ""."""
    taken: set[tuple[str, str]] = set()
    for text in ranked:
        if len(taken) == places:
            break
        config = families.config(text)
        if not (fault := _fault(problem, config)):
            taken.add((config.family, _line(config)))  # local sizes have no column
        yield config, fault
    for config in map(families.config, rivals):
        yield config, _fault(problem, config)


def _fault(problem: Problem, config: Config) -> str:
    strategy, values = config.gemm_tuner_strategy, config.parameters()
    if strategy is None or problem.dtype not in strategy.dtypes:
        return f"it has no {config.family} for {problem.dtype}"
    if values["n0"] not in VECTOR_WIDTHS or values["k0"] not in VECTOR_WIDTHS:
        return "it takes n0 and k0 of 2, 3, 4, 8 or 16"
    if any(config.range_refusals()):
        return "ACL's kernel refuses these blocks"
    if values.get("mixed_precision"):
        return "it has no column for mixed precision"
    if len(_line(config).rpartition(",")[2]) > 1:
        return f"its script drops a {config.family} config with k0=16"
    return ""


def _strategy(config: Config) -> GemmTunerStrategy:
    assert config.gemm_tuner_strategy is not None
    return config.gemm_tuner_strategy


def _line(config: Config) -> str:
    return ",".join(str(int(getattr(config, name))) for name in _strategy(config).columns)


def _files(runs: dict[tuple[str, str], list[tuple[str, str]]]) -> dict[str, str]:
    """The CSVs have no header, spaces or carriage returns, because ACL's script misreads them."""
    texts, commands = {}, []
    for (dtype, strategy), pairs in sorted(runs.items()):
        stem = f"{dtype}_{strategy}"
        for kind, lines in zip(("shapes", "configs"), zip(*pairs, strict=True), strict=True):
            texts[f"{stem}_{kind}.csv"] = "".join(f"{line}\n" for line in dict.fromkeys(lines))
        commands.append(_COMMAND.format(strategy=strategy, dtype=dtype, stem=stem))
    return texts | {INSTRUCTIONS: _HANDING_OVER.format(commands="\n".join(commands))}
