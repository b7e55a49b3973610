"""Everything that a plan's launches must get right before their times count."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.measuring.buffer_contents import PIECE_BYTES, Piece, array_pieces
from mali_gemm_lab.measuring.checking.check import Check
from mali_gemm_lab.measuring.checking.spoiling import spoil, spoiling_rounds
from mali_gemm_lab.measuring.executor import Pending
from mali_gemm_lab.measuring.workspace import Workspace

# Comparing a larger operand costs as much as a launch, so it is done once, after the last launch.
_SMALL_OPERAND_BYTES = 2**18
_REMOTE_BATCHES_AHEAD = 8  # each costs memory, and saves a round trip
_LATER_LAUNCHES_DIFFER = (
    "the first launch was right, but the timed launches left a wrong result. The kernel must give "
    "the same answer whatever {name} holds when it starts"
)
_WORK_IS_SKIPPED = (
    "the kernel skips work when it is launched again: after some cells of {name} were overwritten "
    "with wrong values, one more launch did not put them right. Every launch must compute and "
    "store every cell"
)


class WrongAnswer(RuntimeError):
    """A kernel gave a wrong result, or wrote where it must not."""


def _refuse(damage: str) -> None:
    if damage:
        raise WrongAnswer(damage)


def _batches(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Waiting for the device takes longer than copying a small piece, so they go together."""
    batch, size = [], 0
    for piece in pieces:
        batch.append(piece)
        size += piece.data.size
        if size >= PIECE_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _same_bytes(one: np.ndarray, other: np.ndarray) -> bool:
    word = np.uint8 if one.size % 8 else np.uint64
    return bool((one.view(word) == other.view(word)).all())


@dataclass(frozen=True)
class Audit:
    """Each method raises WrongAnswer. The buffers may then be damaged, and must not be reused."""

    plan: Plan
    workspace: Workspace
    check: Check

    def fetch_result(self) -> Pending[np.ndarray]:
        return self.workspace.read(self.plan.buffer("dst"))

    def after_first_launch(self) -> None:
        self._require_all_well(_SMALL_OPERAND_BYTES)

    def between_turns(self) -> Pending[None]:
        """In a final, before the next plan takes over the buffers and renews their guards."""
        damage = self._stray_writes(0)
        return lambda: _refuse(damage())

    def after_timed_launches(
        self, launch: Callable[[], object], fetched: Pending[np.ndarray] | None = None
    ) -> None:
        """The timed launches found a right result in place, so they may have done nothing.

        `fetched` is what they left, if that has been asked for already.
        """
        dst, context = self.plan.buffer("dst"), _LATER_LAUNCHES_DIFFER
        for round_number in range(spoiling_rounds(math.prod(dst.shape))):
            result = self._right_result((fetched or self.fetch_result())(), context)
            result, fetched = np.ascontiguousarray(result), None
            spoil(result, round_number)
            self.workspace.write(dst, result)
            del result  # or two copies would be held at the next download
            launch()
            context = _WORK_IS_SKIPPED
        self._require_all_well(math.inf, context)

    def _require_all_well(self, largest_operand_bytes: float, context: str = "") -> None:
        """Looks at the result, at every guard zone, and at the operands up to this size."""
        result = self.fetch_result()
        damage = self._stray_writes(largest_operand_bytes)
        self._right_result(result(), context)
        _refuse(damage())

    def _right_result(self, result: np.ndarray, context: str) -> np.ndarray:
        name = self.plan.result_name
        if fault := self.check.fault(result, name):
            # A stray write is the likelier cause, and the more useful thing to be told.
            cause = self._stray_writes(math.inf)() or context.format(name=name)
            raise WrongAnswer(f"{cause}. {fault}" if cause else fault)
        return result

    def _untouchable(self, largest_operand_bytes: float) -> Iterator[Piece]:
        """In the order of their addresses, so that neighbours can be downloaded together."""
        inputs = self.workspace.inputs
        for buffer in self.plan.buffers:
            guards = self.workspace.guards(buffer)
            yield from (zone for zone in guards if zone.start < 0)
            if buffer.name in inputs and buffer.nbytes <= largest_operand_bytes:
                yield from array_pieces(buffer, inputs[buffer.name])
            yield from (zone for zone in guards if zone.start > 0)

    def _stray_writes(self, largest_operand_bytes: float) -> Pending[str]:
        batches = _batches(self._untouchable(largest_operand_bytes))
        downloads = ((batch, self.workspace.read_pieces(batch)) for batch in batches)
        ahead = _REMOTE_BATCHES_AHEAD if self.workspace.executor.info.remote else 1
        under_way = deque(islice(downloads, ahead))

        def damage() -> str:
            found: dict[str, str] = {}
            while under_way:
                batch, arrived = under_way.popleft()
                for piece, data in zip(batch, arrived(), strict=True):
                    if not _same_bytes(piece.data, data):
                        found.setdefault(*self._place_of_change(piece, data))
                under_way.extend(islice(downloads, 1))
            places = " and ".join(f"{where}, at {cell}" for where, cell in found.items())
            return places and f"the kernel wrote {places}"

        return damage

    def _place_of_change(self, piece: Piece, data: np.ndarray) -> tuple[str, str]:
        buffer, name = piece.buffer, self.plan.shown_name(piece.buffer)
        offset = piece.start + int(np.argmax(piece.data != data))
        if offset < 0:
            where = "before the start of the buffer"
        elif offset >= buffer.nbytes:
            where = "past the end of the buffer"
        else:
            where = "into the read-only operand"
        return f"{where} {name}", f"{name}[{offset // buffer.dtype.itemsize}]"
