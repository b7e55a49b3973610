"""The outcome of measuring one config on one problem."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Literal

Status = Literal["ok", "refused", "build_failed", "wrong", "crashed", "timeout"]


def now() -> str:
    return datetime.now(timezone.utc).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Result:
    """Only an `ok` result has times. They are in microseconds, from profiling events."""

    status: Status
    reason: str = ""
    time_us: float | None = None
    time_p20_us: float | None = None
    time_p80_us: float | None = None
    samples: int | None = None
    stopped_by: str = ""  # the rule that ended the sampling
    prepare_us: float | None = None
    build_s: float | None = None
    launches: Mapping[str, float] = field(default_factory=dict)
    emulated: tuple[str, ...] = ()
    measured_at: str = field(default_factory=now)
    clock_mhz: float | None = None
    governor: str = ""
    temperature_c: float | None = None
    throttled: bool | None = None
    # After a final: bounds on the speed-up over each other finalist, by its config. The device
    # knows no configs, and gives the plan's place in the task instead.
    speedups: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def columns(self) -> dict[str, object]:
        """This result's cells in a row of the results frame."""
        return vars(self) | {
            "launches": json.dumps(dict(self.launches)) if self.launches else "",
            "speedups": json.dumps(dict(self.speedups)) if self.speedups else "",
            "emulated": ",".join(self.emulated),
        }


def emulated_in(cells: Iterable[str]) -> list[str]:
    """The features that these cells of the column `emulated` name, each once and in order."""
    return sorted(set(",".join(cells).split(",")) - {""})
