"""Share tasks among the workers that have one kind of device."""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice

import distributed

from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.errors import NoDevice
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.core.task import Task
from mali_gemm_lab.core.values import ceil_div
from mali_gemm_lab.processes.child import POLL_S
from mali_gemm_lab.sweeps.cluster import board
from mali_gemm_lab.sweeps.cluster import fleet as cluster_fleet
from mali_gemm_lab.sweeps.cluster.fleet import Fleet, Pending, answer

LARGEST_SHARE = 64
# A board may go down by chance, so a kernel is blamed only after this many boards were lost.
MOST_LOSSES = 3

Outcome = tuple[Task, list[Result]]


class Backlog:
    """The tasks that no worker has. They are drawn from their source only a little ahead."""

    def __init__(self, tasks: Iterable[Task]) -> None:
        self._source = iter(tasks)
        self._waiting: deque[Task] = deque()
        self._losses: Counter[Task] = Counter()

    def refill(self, workers: int) -> bool:
        """Whether any task waits."""
        wanted = LARGEST_SHARE * max(workers, 1) - len(self._waiting)
        self._waiting.extend(islice(self._source, max(wanted, 0)))
        return bool(self._waiting)

    def take(self, workers: int) -> list[Task]:
        """One worker's share. A task that was on a lost worker goes alone, to show if it kills."""
        share: list[Task] = []
        for _ in range(min(LARGEST_SHARE, ceil_div(len(self._waiting), workers))):
            if share and (share[0] in self._losses or self._waiting[0] in self._losses):
                break
            share.append(self._waiting.popleft())
        return share

    def give_back(self, tasks: list[Task]) -> None:
        self._waiting.extendleft(reversed(tasks))

    def lose(self, share: list[Task]) -> list[Outcome]:
        """Take back a lost worker's share. Gives the rows of a task that is not tried again."""
        self._losses.update(share)
        if self._losses[share[0]] < MOST_LOSSES:
            self.give_back(share)
            return []
        reason = f"{MOST_LOSSES} Dask workers in turn were lost while they had this point"
        return [
            (task, [Result("crashed", reason, emulated=plan.emulated) for plan in task.plans])
            for task in share
        ]


class ClusterRunner:
    """Each worker has one call at a time, and hands back what it did not reach in that call."""

    def __init__(self, fleet: Fleet, info: DeviceInfo) -> None:
        self._fleet, self.info = fleet, info

    def run(self, tasks: Iterable[Task], stop: Stop) -> Iterator[Outcome]:
        backlog = Backlog(tasks)
        calls: dict[str, tuple[distributed.Future, list[Task]]] = {}
        news = threading.Event()
        last_staffed = time.monotonic()
        workers: list[str] = []
        try:
            while backlog.refill(len(workers)) or calls:
                stop.check()
                workers = self._fleet.like(self.info)
                if workers:
                    last_staffed = time.monotonic()
                elif time.monotonic() - last_staffed > cluster_fleet.WAIT_FOR_WORKER_S:
                    raise self._all_lost()
                idle = [worker for worker in workers if worker not in calls]
                for place, worker in enumerate(idle):
                    if share := backlog.take(len(workers) - place):
                        call = self._fleet.submit(worker, board.measure, self.info, share)
                        call.add_done_callback(lambda _: news.set())
                        calls[worker] = call, share
                news.wait(POLL_S)
                news.clear()
                for worker, (call, share) in list(calls.items()):
                    outcomes = self._collect(worker, worker in workers, call, share, backlog)
                    if outcomes is not None:
                        del calls[worker]
                        call.release()
                        yield from outcomes
        finally:
            for call, _ in calls.values():
                call.release()  # its worker sees this, and stops

    def _collect(
        self,
        worker: str,
        present: bool,
        call: distributed.Future,
        share: list[Task],
        backlog: Backlog,
    ) -> list[Outcome] | None:
        """The outcomes of a call that is over; the rest of its share returns to the backlog."""
        if not present or call.cancelled():
            return backlog.lose(share)
        try:
            done = answer(call)
        except Pending:
            return None
        except distributed.KilledWorker:
            return backlog.lose(share)
        except Exception as error:
            # A kernel's faults come back as results, so this one is the board's.
            self._fleet.dismiss(worker, error)
            done = []
        backlog.give_back(share[len(done) :])
        return list(zip(share, done, strict=False))

    def _all_lost(self) -> NoDevice:
        return NoDevice(
            f"lost every Dask worker with {self.info}. The results so far are in the store: "
            f"start a worker again, and run the same command{self._fleet.faults()}"
        )
