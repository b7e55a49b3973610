"""Set the configs that ACL chose in a real run beside the lab's prediction."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from mali_gemm_lab.core.config import Config, format_value
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.formats.cltuner.reader import gemm_rows
from mali_gemm_lab.heuristics import Heuristic, decide, normalise_release, resolve_target
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE
from mali_gemm_lab.heuristics.acl.tuner_ids import GemmId, as_in_id


def verify_tuner(
    path: PathLike,
    heuristic: Heuristic | None = None,
    *,
    release: str = DEFAULT_RELEASE,
    target: str | None = None,
    **device_facts: int,
) -> pd.DataFrame:
    """Compare the configs that ACL ran, as its CLTuner file shows them, with the prediction.

    Args:
        path: The tuner file that ACL saved.
        heuristic: The MLGO file that ACL was given, if there was one.
        release: The release of ACL that ran.
        target: The GPU, for the ids of ACL 19.05 and earlier, which do not name it.
        **device_facts: As for `lab.decide`.

    Returns:
        A row for each GEMM, with `acl_config` beside `predicted_config`. Its `verdict` is `same`,
        `differs` or `unsure`. `unsure` means that the two agree only under an assumption about
        what the id leaves out, which `note` states. `follows` says whose choice ACL ran:
        `heuristic`, `builtin`, `both` or `neither`. Only the first proves that a file took effect.
        It is `unknown` for a row that the lab wrote, which ACL keeps whether it runs it or not.
    """
    release = normalise_release(getattr(heuristic, "release", None) or release)
    table = []
    for row, gemm in gemm_rows(as_path(path)):
        if not (gemm.target or target):
            raise ValueError(
                f"{path}: line {row.line}: this id names no GPU, as in ACL 19.05 and earlier, "
                "whose rules the lab lacks. To compare it with a later release's, give --target"
            )
        gemm = replace(gemm, target=gemm.target or str(target))
        try:
            resolve_target(gemm.target, release)
        except ValueError as error:
            raise ValueError(f"{path}: line {row.line}: {error}") from None
        cells = _compared(gemm, heuristic, release, device_facts)
        cells |= {"follows": "unknown"} if row.by_lab else {}
        table.append({"line": row.line, **cells, "lws": format_value(row.lws), "id": row.id})
    return pd.DataFrame(table)


def _readings(gemm: GemmId) -> Iterator[tuple[str, Problem, dict[str, int]]]:
    """Each problem that could have left this id, the likeliest first."""
    first, *others = gemm.readings()
    shapes = {"": first}
    for other in others:
        as_image = f"M is {gemm.d1} x {gemm.d2} of a convolution"
        shapes[as_image if other.conv_form else f"{gemm.d2} is the batch"] = other
    if "{dtype}" not in gemm.form.template:
        shapes |= {
            " and ".join(filter(None, [note, "the type is signed"])): replace(p, dtype="s8")
            for note, p in shapes.items()
        }
    if gemm.config.uses_mmul or gemm.config.op == "matmul":
        yield "", first, {}
        return
    for shape, problem in shapes.items():
        yield shape, problem, {}
    varies = "the right operand is not constant"
    for shape, problem in shapes.items():
        note = f"{shape} and {varies}" if shape else varies
        yield note, replace(problem, rhs_constant=False), {}
        yield note, replace(problem, rhs_constant=False), {"rhs_values_constant": 0}


def _compared(
    gemm: GemmId, heuristic: Heuristic | None, release: str, facts: dict[str, int]
) -> dict[str, Any]:
    def predictions(rules: Heuristic | None) -> list[tuple[str, Config | None]]:
        return [
            (note, _predict(problem, gemm, release, rules, facts | more))
            for note, problem, more in _readings(gemm)
        ]

    builtin = predictions(None)
    asked = builtin if heuristic is None else predictions(heuristic)
    fits = [note for note, config in asked if config == gemm.config]
    builtin_fits = [note for note, config in builtin if config == gemm.config]
    verdict = "same" if "" in fits else "unsure" if fits else "differs"
    if heuristic is None or not fits:
        follows = "builtin" if builtin_fits else "neither"
    elif "" in builtin_fits and "" not in fits:
        verdict, follows = "differs", "builtin"  # the built-in rules need no assumption
    else:
        follows = "both" if builtin_fits else "heuristic"
    problem, predicted = gemm.readings()[0], asked[0][1]
    return {
        **{name: getattr(problem, name) for name in ("m", "n", "k", "batch", "dtype")},
        "target": gemm.target,
        "compute_units": gemm.compute_units,
        "ambiguous": gemm.ambiguous,
        "acl_config": str(gemm.config),
        "predicted_config": str(predicted or ""),
        "builtin_config": str(builtin[0][1] or ""),
        "verdict": verdict,
        "follows": follows,
        "differences": _differences(gemm.config, predicted),
        "note": f"the same if {fits[0]}" if verdict == "unsure" else "",
    }


def _predict(
    problem: Problem, gemm: GemmId, release: str, rules: Heuristic | None, facts: dict[str, int]
) -> Config | None:
    if "{has_dot8}" in gemm.form.template:
        facts = {"dot8": int(gemm.has_dot8)} | facts
    try:
        config = as_in_id(decide(problem, gemm.target, release, rules, **facts).config, problem)
    except Unsupported:
        return None
    if config.family == gemm.config.family and not gemm.names_blocks:
        return gemm.config
    if config.family == gemm.config.family and "mixed_precision" in config.declared():
        # The caller asks for mixed precision; no rule and no file chooses it.
        return replace(config, mixed_precision=gemm.config.parameters()["mixed_precision"])  # type: ignore[call-arg]
    return config


def _differences(ran: Config, predicted: Config | None) -> str:
    if predicted is None:
        return "no prediction"
    if ran.family != predicted.family:
        return "family"
    expected = predicted.parameters()
    return ", ".join(name for name, value in ran.parameters().items() if value != expected[name])
