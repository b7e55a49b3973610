"""Run layers in real ACL, without and with the files, beside what the lab predicts."""

import math
import shutil
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mali_gemm_lab import formats
from mali_gemm_lab.backends import opencl
from mali_gemm_lab.backends.acl.installation import find_acl
from mali_gemm_lab.backends.acl.operands import Operands, Runnable, operands_for
from mali_gemm_lab.backends.acl.process import AclProcess, Refused, Side
from mali_gemm_lab.backends.devices import address_of
from mali_gemm_lab.core.layers import Layer, OtherLayer, Product
from mali_gemm_lab.core.paths import PathLike, as_path
from mali_gemm_lab.core.problem import Q4
from mali_gemm_lab.core.progress import tell
from mali_gemm_lab.formats.cltuner.reader import check_that_acl_reads
from mali_gemm_lab.heuristics import Heuristic
from mali_gemm_lab.heuristics.acl.device_facts import device_target, facts_read_from
from mali_gemm_lab.heuristics.acl.lowering.lower import lower
from mali_gemm_lab.heuristics.acl.releases import release_name
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.heuristics.acl.tuner_ids import as_in_id, parse_id
from mali_gemm_lab.measuring.machine.device_turns import turn_on
from mali_gemm_lab.processes.failures import Failed

_TIMING_US, _FEWEST_ROUNDS, _MOST_ROUNDS = 400_000, 6, 60
# By the start of a kernel's name, the method that it belongs to. Any other is a GEMM's.
_METHODS = {
    "winograd": "winograd", "direct_conv": "direct", "indirect_conv": "indirect", "fft": "fft",
    "dwc_": "depthwise", "depthwise": "depthwise", "mat_mul": "matmul",
}  # fmt: skip


class Choice(NamedTuple):
    method: str
    config: str = ""  # empty if no product runs, or if its id does not give the config

    def __str__(self) -> str:
        return f"{self.method} with {self.config}" if self.config else self.method


@dataclass
class Run:
    """One layer on one side: without the files, or with them."""

    predicted: Choice
    chosen: Choice = field(default_factory=lambda: Choice("refused"))
    side: Side | None = None
    fault: str = ""  # why it has no time
    times_us: np.ndarray = field(default_factory=lambda: np.empty(0))

    @property
    def time_us(self) -> float:
        return float(np.median(self.times_us)) if len(self.times_us) else math.nan

    @property
    def as_predicted(self) -> bool:
        if self.chosen.method != self.predicted.method:
            return False
        has_no_blocks_in_id = "mmul" in self.predicted.config and self.chosen.method == "matmul"
        return has_no_blocks_in_id or self.chosen.config == self.predicted.config


class Trial(NamedTuple):
    before: Run
    after: Run

    @property
    def timed(self) -> bool:
        return not (self.before.fault or self.after.fault)

    @property
    def differs_beyond_noise(self) -> bool:
        """Only if ACL launched something else, and the spreads of the two times do not overlap."""
        before, after = (
            (run.chosen, [launch[:3] for launch in run.side.launches] if run.side else [])
            for run in self
        )
        if before == after or not self.timed:
            return False
        lows, highs = np.transpose([np.percentile(run.times_us, [20, 80]) for run in self])
        return bool(lows.max() > highs.min())


@dataclass(frozen=True, kw_only=True)
class TrialSettings:
    target: str | None
    release: str | None  # None: that of the installed ACL
    device: str | None
    prefix: PathLike | None
    mlgo: PathLike | None
    tuner: PathLike | None
    fast_math: bool
    facts: Mapping[str, int]
    limit_s: float


class Trials:
    """Made by `opened`. `run` takes one layer through ACL."""

    def __init__(self, process: AclProcess, device: opencl.Device, settings: TrialSettings) -> None:
        self.process, self.device, self._settings = process, device, settings
        try:
            self.release = release_name(settings.release or process.version)
        except ValueError as error:
            hint = (
                "" if settings.release else "The installed ACL is not one whose rules the lab has. "
            )
            raise ValueError(f"{hint}Give --release: {error}") from None
        if settings.release and self.release not in process.version:
            warnings.warn(
                f"the predictions are for ACL {self.release}, but the ACL that runs is "
                f"{process.version}",
                stacklevel=2,
            )
        target = settings.target or device_target(device.info, self.release)
        if target is None:
            raise ValueError(f"{device.name} is not a Mali: give a --target, such as g610")
        self.acl = TargetRelease.named(target, self.release)
        self._facts = facts_read_from(device.info, self.acl.release) | dict(settings.facts)
        self._heuristic = formats.read_mlgo(settings.mlgo) if settings.mlgo else None
        # ACL gets copies, so that no character in a name can upset the exchange.
        self._files = {
            name: shutil.copyfile(as_path(path), process.folder / name)
            for name, path in (("mlgo", settings.mlgo), ("tuner", settings.tuner))
            if path
        }

    def run(self, layer: Layer) -> Trial | None:
        """None for a layer that the lab cannot hand to ACL."""
        if isinstance(layer, OtherLayer):
            return None
        runnable: Runnable = layer.problem if isinstance(layer, Product) else layer
        if runnable.dtype == Q4:
            return None
        if runnable.dtype == "f16" and not self.device.info.has_f16:
            raise ValueError(f"ACL runs no f16 on {self.device.name}: use another device or type")
        operands = operands_for(runnable, self._settings.fast_math, self.process.folder)
        trial = Trial(
            Run(self._predicted(layer, None)), Run(self._predicted(layer, self._heuristic))
        )
        try:
            self.process.clear(self.acl.spelling)
        except Failed as failure:
            raise ValueError(f"ACL {self.process.version} cannot go on: {failure}") from None
        runs = [run for run, files in zip(trial, ({}, self._files), strict=True)
                if self._configure(run, operands, files)]  # fmt: skip
        try:
            self._time(runs)
        except Failed as failure:
            for run in runs:
                run.fault = run.fault or f"ACL failed while it was timed: {failure}"
        return trial

    def _predicted(self, layer: Layer, heuristic: Heuristic | None) -> Choice:
        lowered = lower(
            layer, self.acl.target, self.release, heuristic,
            fast_math=self._settings.fast_math, **self._facts,
        )  # fmt: skip
        if lowered.problem is None:
            return Choice(lowered.method)
        if lowered.decision is None or lowered.decision.failures:
            return Choice("refused")
        return Choice(lowered.method, str(as_in_id(lowered.decision.config, lowered.problem)))

    def _configure(self, run: Run, operands: Operands, files: Mapping[str, Any]) -> bool:
        """Whether the process now holds this side."""
        try:
            run.side = self.process.add({**operands.request, **files})
        except Refused as refusal:
            run.fault = f"ACL refuses it: {refusal}"
            return False
        except Failed as failure:
            run.chosen, run.fault = Choice("failed"), f"ACL failed: {failure}"
            return False
        names = (launch.kernel for launch in run.side.launches)
        methods = [m for name in names for start, m in _METHODS.items() if name.startswith(start)]
        configs = []
        for name in run.side.ids:
            with suppress(ValueError):
                configs += [str(gemm.config)] if (gemm := parse_id(name)) else []
        run.chosen = Choice([*methods, "gemm"][0], "".join(configs[:1]))
        run.fault = operands.fault(by_winograd=run.chosen.method == "winograd")
        return True

    def _time(self, runs: list[Run]) -> None:
        if not runs:
            return
        round_us = sum(times.sum() for times in self.process.time(1))
        rounds = int(np.clip(_TIMING_US / max(round_us, 1), _FEWEST_ROUNDS, _MOST_ROUNDS))
        for run, times in zip(runs, self.process.time(rounds), strict=True):
            if not run.fault:
                run.times_us = times.sum(axis=1)


@contextmanager
def opened(settings: TrialSettings) -> Iterator[Trials]:
    """Mistakes in the files are found before anything is compiled."""
    if settings.mlgo:
        formats.read_mlgo(settings.mlgo)
    if settings.tuner:
        check_that_acl_reads(as_path(settings.tuner))
    if address := address_of(settings.device):
        raise ValueError(
            f"real ACL cannot be run on {address}, only on this machine: install the lab on the "
            "board, and run the same command there"
        )
    acl, device = find_acl(settings.prefix), opencl.device(settings.device)
    waiting = partial(tell, f"Waiting for another sweep on {device.name}")
    with AclProcess(acl, device, settings.limit_s) as process, turn_on(device.info, waiting):
        yield Trials(process, device, settings)
