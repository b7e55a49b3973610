"""`lab.gain`: how much faster a model's matrix products get."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.analysis.contest import NOT_MEASURED, Contest
from mali_gemm_lab.analysis.frame import flops_of, of_acls_families
from mali_gemm_lab.analysis.gain import sentences
from mali_gemm_lab.analysis.gain.advice import advice, objection
from mali_gemm_lab.analysis.gain.delivered import LocalSizes, with_best_found, with_files
from mali_gemm_lab.analysis.gain.total import Total
from mali_gemm_lab.analysis.learning.learned import Learned
from mali_gemm_lab.analysis.noise import noise_warning
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.analysis.totals import CONTENDERS, layer_gains_of
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Q4
from mali_gemm_lab.core.result import emulated_in
from mali_gemm_lab.core.wording import listed
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.targets import gpu_name, is_that_mali

_LAYER_COLUMNS = [
    *PROBLEM_FIELDS, "name", "count", "outcome", "speedup", "low", "high",
    "before_config", "before_us", "after_config", "after_us",
    "best_outcome", "best_acl_config", "best_acl_us", "best_config", "best_us",
    "reason", "not_carried",
]  # fmt: skip


@dataclass(frozen=True, eq=False, repr=False)
class Gain:
    """A model's time with ACL's rules and with other choices. Print it to get the answer in words.

    Times are never added up across types. If the frame has several, take them from `by_dtype`.
    """

    table: pd.DataFrame  # `layers`, with what the pictures need besides
    rows: pd.DataFrame

    @property
    def files(self) -> str:
        """Whose choices count, or nothing for the best found."""
        return self.table["files"].iloc[0]

    @cached_property
    def totals(self) -> list[Total]:
        return [Total(table) for _, table in self.table.groupby("dtype", sort=False)]

    @property
    def before_us(self) -> float:
        """The time of the measured layers with ACL's choices, repeats included."""
        return self._total.us("heuristic")

    @property
    def after_us(self) -> float:
        """Their time with the other choices. A difference that may be noise does not count."""
        return self._total.us("after")

    @property
    def speedup(self) -> float:
        """`before_us / after_us`. It is NaN if no layer was measured."""
        return self._total.speedup()

    @property
    def interval(self) -> tuple[float, float]:
        """The lowest and highest speed-up that the noise of these times allows."""
        return self._total.interval

    @property
    def layers(self) -> pd.DataFrame:
        """A row for each problem, with its `outcome`. Its times are those of one call."""
        names = {"heuristic_config": "before_config", "heuristic_us": "before_us"}
        return self.table.rename(columns=names)[_LAYER_COLUMNS]

    @property
    def by_dtype(self) -> dict[str, Gain]:
        """The gain of each type."""
        return {total.dtype: Gain(total.table, self.rows) for total in self.totals}

    @property
    def details(self) -> list[str]:
        """Sentences on the best configs, and on why the files fall short of those."""
        lines = [line for total in self.totals for line in sentences.bests(total, self.files)]
        if lines and of_acls_families(self.rows).all():
            lines.append("Only ACL's kernels were timed.")
        losses = [line for total in self.totals for line in sentences.losses(total)]
        return [" ".join(lines)] * bool(lines) + losses

    def __str__(self) -> str:
        device, target, release = self.table.iloc[0][["device", "target", "release"]]
        gpu = gpu_name(target)
        foreign_to = "" if is_that_mali(device, target, release) else gpu
        against = objection(self.table, self.files) if self.files else ""
        paragraphs = [
            [sentences.without_baseline(total, device)]
            if total.dtype == Q4
            else [
                sentences.headline(total, self.files, device, gpu),
                *sentences.coverage(total),
                f"Advice: {against or advice(total, self.rows, self.files, foreign_to)}",
            ]
            for total in self.totals
        ]
        cautions = [f"These times say nothing about a {gpu}."] * bool(foreign_to)
        if stand_ins := emulated_in(self.table["emulated"].unique()):
            cautions.append(
                f"That device only emulates {listed(stand_ins)} support, "
                "which may distort the times."
            )
        if cautions := list(filter(None, [*cautions, noise_warning(self.rows)])):
            paragraphs.append(cautions)
        return "\n".join(map(" ".join, paragraphs))

    __repr__ = __str__

    @property
    def _total(self) -> Total:
        if len(self.totals) > 1:
            types = [total.dtype for total in self.totals]
            raise ValueError(
                f"these results have the types {listed(types)}, whose times are never added up: "
                f"take one, as in gain.by_dtype[{types[0]!r}]"
            )
        return self.totals[0]


def gain(
    frame: pd.DataFrame,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    release: str | None = None,
    tuner: LocalSizes | None = None,
) -> Gain:
    """Say how much faster a model's matrix products get, beyond the noise of their times.

    Args:
        frame: One device's results.
        target: The Mali whose rules are the baseline. It defaults to the frame's.
        heuristic: Learned trees, or an MLGO file from `formats.read_mlgo`. Without it or a
            `tuner`, each layer takes the best config found, whether or not a file can name that.
        release: The release of ACL. It defaults to the frame's.
        tuner: A tuner file from `formats.read_tuner`, which ACL loads too.

    Raises:
        ValueError: The frame is empty, names no target, or mixes devices, drivers or protocols.
    """
    return gain_so_far(frame, target, heuristic, release=release, tuner=tuner)


def gain_so_far(
    frame: pd.DataFrame,
    target: str | None = None,
    heuristic: Heuristic | None = None,
    *,
    release: str | None = None,
    tuner: LocalSizes | None = None,
    planned: pd.DataFrame | None = None,
) -> Gain:
    """`gain`, with a row for each `planned` problem too."""
    if planned is None and isinstance(frame, pd.DataFrame) and frame.empty:
        raise ValueError("the frame has no rows: check the filter, or run a sweep")
    if not isinstance(heuristic, Heuristic | None) or not isinstance(tuner, LocalSizes | None):
        raise ValueError(
            "heuristic= and tuner= take what was read or learned, not a file's name: use "
            "lab.formats.read_mlgo, lab.learn or lab.formats.read_tuner"
        )
    if heuristic is not None:
        target, release = target or heuristic.target, release or heuristic.release
    contest = Contest(match_choices(frame, target, release=release, planned=planned))
    _check_one_device(contest.choices)
    layers, files = layer_gains_of(contest), [file.name for file in (heuristic, tuner) if file]
    if not layers["count"].any():
        raise ValueError("every row has a count of 0, so there is no total: set `count` to 1")
    if isinstance(heuristic, Learned):
        files[0] = f"the {files[0]}"
    table = (
        with_files(layers, contest, heuristic, tuner) if files else with_best_found(layers, contest)
    )
    table = table.assign(files=listed(files) if files else "")
    return Gain(_completed(table, contest), contest.rows)


def _check_one_device(choices: pd.DataFrame) -> None:
    for name in SETUP_COLUMNS:
        if len(found := choices[name].unique()) > 1:
            raise ValueError(
                f"the frame has several {name}s and their times are never pooled: "
                f"take one, as in frame[frame.{name} == {found[0]!r}]"
            )
    if not choices["target"].iloc[0]:
        raise ValueError("the frame names no target: pass one, such as target='g76'")


def _completed(table: pd.DataFrame, contest: Contest) -> pd.DataFrame:
    measured = table["outcome"] != NOT_MEASURED
    for name in ("after_us", "low", "high"):
        table[name] = table[name].where(measured)
    table["speedup"], table["flops"] = table["heuristic_us"] / table["after_us"], flops_of(table)
    # ACL has no time for 4-bit weights, so no total adds them up, but their best is worth showing.
    drawn = measured | (table["dtype"] == Q4)
    shown = pd.Series(False, contest.timed.index)
    cases = contest.cases.loc[shown.index].to_numpy(int)
    for name in (*CONTENDERS, "after"):
        table[f"{name}_total_us"] = (table[f"{name}_us"] * table["count"]).where(drawn)
        table[f"{name}_gflops"] = table["flops"] / table[f"{name}_us"] / 1e3
        shown |= contest.timed["config"] == table[f"{name}_config"].to_numpy()[cases]
    stand_ins = contest.timed.loc[shown, "emulated"].groupby(cases[shown]).agg(",".join)
    return table.assign(emulated=stand_ins.reindex(table.index, fill_value="").astype(str))
