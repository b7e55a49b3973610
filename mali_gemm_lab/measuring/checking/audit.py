"""Everything that a plan's launches must get right before their times count."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mali_gemm_lab.core.plan import Plan
from mali_gemm_lab.measuring.buffer_contents import PIECE_BYTES, Piece, array_pieces
from mali_gemm_lab.measuring.checking.check import Check
from mali_gemm_lab.measuring.checking.spoiling import spoil, spoiling_rounds
from mali_gemm_lab.measuring.workspace import Workspace

# Comparing a larger operand costs as much as a launch, so it is done once, after the last launch.
_SMALL_OPERAND_BYTES = 2**18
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

    def after_first_launch(self) -> None:
        self._right_result()
        self._require_no_stray_writes(_SMALL_OPERAND_BYTES)

    def between_turns(self) -> None:
        """In a final, before the next plan takes over the buffers and renews their guards."""
        self._require_no_stray_writes(0)

    def after_timed_launches(self, launch: Callable[[], object]) -> None:
        """The timed launches found a right result in place, so they may have done nothing."""
        dst, context = self.plan.buffer("dst"), _LATER_LAUNCHES_DIFFER
        for round_number in range(spoiling_rounds(math.prod(dst.shape))):
            result = np.ascontiguousarray(self._right_result(context))
            spoil(result, round_number)
            self.workspace.write(dst, result)
            del result  # or two copies would be held at the next download
            launch()
            context = _WORK_IS_SKIPPED
        self._right_result(context)
        self._require_no_stray_writes(math.inf)

    def _require_no_stray_writes(self, largest_operand_bytes: float) -> None:
        """Looks at every guard zone, and at the operands up to this size."""
        if damage := self._stray_writes(largest_operand_bytes):
            raise WrongAnswer(damage)

    def _right_result(self, context: str = "") -> np.ndarray:
        name = self.plan.result_name
        result = self.workspace.read(self.plan.buffer("dst"))
        if fault := self.check.fault(result, name):
            # A stray write is the likelier cause, and the more useful thing to be told.
            cause = self._stray_writes(math.inf) or context.format(name=name)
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

    def _stray_writes(self, largest_operand_bytes: float) -> str:
        found: dict[str, str] = {}
        for batch in _batches(self._untouchable(largest_operand_bytes)):
            for piece, data in zip(batch, self.workspace.read_pieces(batch), strict=True):
                if not _same_bytes(piece.data, data):
                    found.setdefault(*self._place_of_change(piece, data))
        places = " and ".join(f"{where}, at {cell}" for where, cell in found.items())
        return places and f"the kernel wrote {places}"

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
