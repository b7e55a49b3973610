"""One small product whose time shows whether a GPU has slowed down."""

import hashlib
import time
from contextlib import suppress

from mali_gemm_lab import families
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.timing_protocol import TimingProtocol

DRIFT = 1.15
# A speed that has not been reached for this long is gone for another reason, such as a set clock.
_REMEMBERED_S = 3600
_PROBLEM = Problem(256, 256, 256)


class SpeedReference:
    """The usual time is on disk, so that a phone that is still hot cannot set a new standard."""

    def __init__(self, info: DeviceInfo) -> None:
        job, config = (
            Job.measuring(_PROBLEM),
            families.config(families.usual_family(), m0=4, n0=4, k0=4),
        )
        self.task = Task(job, (families.plan(config, job, info),), TimingProtocol(15), limit_s=30)
        identity = repr((str(info), families.kernel_hash(config, _PROBLEM, info)))
        self._path = home() / "speeds" / hashlib.sha256(identity.encode()).hexdigest()[:16]
        self.usual_us = self.latest_us = 0.0

    @property
    def has_slowed(self) -> bool:
        return self.latest_us > DRIFT * self.usual_us

    def note(self, time_us: float) -> None:
        self.latest_us = self.usual_us = time_us
        with suppress(OSError, ValueError):
            if time.time() - self._path.stat().st_mtime < _REMEMBERED_S:
                self.usual_us = float(self._path.read_text())
        if time_us * DRIFT < self.usual_us:  # and not at every lucky time, or it would creep down
            self.usual_us = time_us
        if not self.has_slowed:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.write_text(str(self.usual_us))
