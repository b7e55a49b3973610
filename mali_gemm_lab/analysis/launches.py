"""The `launches` column as a frame: what each kernel of a call costs."""

import json
from collections.abc import Iterator

import pandas as pd

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.plan import Launch, Plan
from mali_gemm_lab.core.problem import PROBLEM_FIELDS

# By the start of a launch's name; any other multiplies.
_STAGES = {
    "reshape_lhs": "pack left",
    "reshape_rhs": "pack right",
    "gemmlowp_matrix_a_reduction_dot8": "row sums, dot8",
    "gemmlowp_matrix_a_reduction": "row sums, plain",
    "gemmlowp_matrix_b_reduction": "column sums",
    "gemmlowp_offset_contribution": "output stage",
}
_OF_RIGHT_OPERAND = ("pack right", "column sums")
_KEPT = [*SETUP_COLUMNS, *PROBLEM_FIELDS, "name", "family", "config", "acl_choice", "emulated"]
_ADDED = {"launch": str, "stage": str, "time_us": float, "once": bool}


def launch_times(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each launch of each timed row, with its `stage`, `time_us` and `share` of a call.

    A launch that a constant right operand needs only `once` has no share.
    """
    frame = results_frame(frame)
    rows, found = [], []
    for row in frame[frame["status"] == "ok"].itertuples():
        for launch, time_us in _parsed(row.launches).items():
            stage = next((v for k, v in _STAGES.items() if launch.startswith(k)), "multiply")
            rows.append(row.Index)
            found.append((launch, stage, time_us, row.rhs_constant and stage in _OF_RIGHT_OPERAND))
    launches = pd.DataFrame(found, rows, list(_ADDED)).astype(_ADDED)
    every_call = launches["time_us"].mask(launches["once"])
    launches["share"] = every_call / every_call.groupby(level=0).transform("sum")
    parts = (frame.loc[rows, _KEPT], launches)
    return pd.concat([part.reset_index(drop=True) for part in parts], axis=1)


def launch_costs(plan: Plan, launches: str) -> Iterator[tuple[Launch, float, float]]:
    """Each launch of a plan, with its time in a `launches` cell and its share of a call, or 0."""
    times = _parsed(launches)
    call_us = sum(times.get(launch.name, 0) for launch in plan.launches if launch.phase == "run")
    for launch in plan.launches:
        time_us = times.get(launch.name, 0)
        yield launch, time_us, time_us / call_us if time_us and launch.phase == "run" else 0


def _parsed(text: str) -> dict[str, float]:
    try:
        return {name: float(us) for name, us in json.loads(text or "{}").items()}
    except (AttributeError, TypeError, ValueError):
        raise ValueError(
            f"launches={text[:60]!r} is not JSON of names and times: keep what lab.sweep wrote"
        ) from None
