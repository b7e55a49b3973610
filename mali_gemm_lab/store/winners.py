"""The fastest stored configs of a problem."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families import code_part

WINNERS_PER_PROBLEM = 5


class Winner(NamedTuple):
    problem: Problem
    config: str
    kernel_hash: str
    time_us: float


class TimedRow(NamedTuple):
    measured_at: str
    time_us: float
    protocol: str
    config: str
    kernel_hash: str

    @property
    def family(self) -> str:
        return self.config.partition("(")[0]


def fastest(problem: Problem, rows: Iterable[TimedRow]) -> list[Winner]:
    """Return the fastest few of the rows that can be compared with each other.

    Those are the rows of each family's newest source and each config's newest plan, under the
    timing protocol that has most of them.
    """
    oldest_first = sorted(rows)
    newest_code = {row.family: code_part(row.kernel_hash) for row in oldest_first}
    newest_plan = {
        row.config: row.kernel_hash
        for row in oldest_first
        if code_part(row.kernel_hash) == newest_code[row.family]
    }
    by_protocol = defaultdict(list)
    for row in reversed(oldest_first):
        if row.kernel_hash == newest_plan.get(row.config):
            by_protocol[row.protocol].append(row)
    comparable: list[TimedRow] = max(by_protocol.values(), key=len, default=[])
    ranked = sorted(comparable, key=lambda row: row.time_us)
    return [
        Winner(problem, row.config, row.kernel_hash, row.time_us)
        for row in ranked[:WINNERS_PER_PROBLEM]
    ]
