"""A CLTuner file as ACL uses it: the local size that it gives each kernel."""

import re
from collections.abc import Sequence
from dataclasses import replace

from mali_gemm_lab.core.config import Config
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.families.support.planning import multiply_launch
from mali_gemm_lab.formats.cltuner.expected_ids import expected_ids
from mali_gemm_lab.formats.cltuner.reader import TunerRow, read_tuner_rows
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease


def _key(kernel_id: str) -> str:
    """Results do not record the number of compute units, so the file's is taken to be right."""
    return re.sub(r"_MP[0-9]+$", "", kernel_id)


class TunerFile:
    def __init__(self, name: str, rows: Sequence[TunerRow]) -> None:
        self.name = name
        self._sizes = {_key(row.id): row.lws for row in reversed(rows)}
        self._seen = [row.gemm for row in rows if row.gemm and not row.by_lab]

    def applied(self, problem: Problem, config: Config, acl: TargetRelease) -> Config:
        """`config`, with any other local size that the file gives it."""
        if not is_tunable(config):
            return config
        ranked = sorted(expected_ids(problem, config, acl, self._seen), key=lambda item: item[0])
        lws = next(filter(None, (self._sizes.get(_key(str(gemm))) for _, gemm in ranked)), None)
        default = multiply_launch(replace(config, lws=None), problem).local_size
        if lws is None or lws == (config.lws or default):
            return config
        return replace(config, lws=None if lws == default else lws)


def is_tunable(config: Config) -> bool:
    form = config.tuner_id_form
    return bool(form and form.tunable) and not any(config.range_refusals())


def read_tuner(path: PathLike) -> TunerFile:
    """Read a CLTuner file, to give it to `lab.gain` or to a report as `tuner=`."""
    file = as_path(path)
    return TunerFile(file.name, read_tuner_rows(file))
