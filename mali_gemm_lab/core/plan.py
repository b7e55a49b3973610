"""How a job runs, as plain data that can cross to another process or machine.

By convention the inputs are the buffers `a`, `b` and `bias`, and the result is `dst`.
"""

import json
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

Sizes = tuple[int, int, int]
Phase = Literal["prepare", "run"]
DRIVERS_CHOICE: Sizes = (0, 0, 0)


@dataclass(frozen=True)
class Program:
    source: str
    options: tuple[str, ...] = ()


@dataclass(frozen=True)
class Buffer:
    """Device memory holding an array whose rows may be padded to `pitch` elements."""

    name: str
    shape: tuple[int, ...]
    dtype: np.dtype
    pitch: int | None = None

    @property
    def padded_shape(self) -> tuple[int, ...]:
        return (*self.shape[:-1], self.pitch or self.shape[-1])

    @property
    def nbytes(self) -> int:
        return math.prod(self.padded_shape) * self.dtype.itemsize


@dataclass(frozen=True)
class Image:
    """A read-only RGBA view of the named buffer, with one image row for each of its rows."""

    buffer: str


@dataclass(frozen=True)
class Launch:
    """One kernel call. A text argument names a buffer; numbers are passed as int or float."""

    name: str
    program: Program
    kernel: str
    args: tuple[str | Image | int | float, ...]
    global_size: Sizes
    local_size: Sizes = DRIVERS_CHOICE
    phase: Phase = "run"
    # ACL drops a local size that does not fit. A kernel whose work-items cooperate cannot.
    needs_local_size: bool = False
    k_step: int = 0  # of a multiply kernel: the steps of K in one pass of its main loop


@dataclass(frozen=True)
class Plan:
    buffers: tuple[Buffer, ...]
    launches: tuple[Launch, ...]
    emulated: tuple[str, ...] = ()  # what the device lacks and a stand-in supplies
    result_name: str = "dst"  # what the kernel's author calls the buffer `dst`

    def buffer(self, name: str) -> Buffer:
        return next(buffer for buffer in self.buffers if buffer.name == name)

    def shown_name(self, buffer: Buffer) -> str:
        return self.result_name if buffer.name == "dst" else buffer.name

    def launches_of(self, phase: Phase) -> list[Launch]:
        return [launch for launch in self.launches if launch.phase == phase]

    @property
    def image_buffers(self) -> set[str]:
        """The names of the buffers that some launch reads as an image."""
        arguments = (value for launch in self.launches for value in launch.args)
        return {value.buffer for value in arguments if isinstance(value, Image)}

    @property
    def programs(self) -> tuple[Program, ...]:
        return tuple(dict.fromkeys(launch.program for launch in self.launches))

    def to_json(self) -> str:
        """Each program is written once, and a launch gives its place in that list."""
        programs = self.programs
        return json.dumps(
            vars(self)
            | {
                "programs": [vars(program) for program in programs],
                "buffers": [vars(item) | {"dtype": item.dtype.name} for item in self.buffers],
                "launches": [
                    vars(item) | {"program": programs.index(item.program)} for item in self.launches
                ],
            },
            default=lambda value: vars(value) if isinstance(value, Image) else value.item(),
        )

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        plan = json.loads(text, object_hook=_with_tuples)
        programs = [Program(**item) for item in plan.pop("programs")]

        def launch(item: dict[str, Any]) -> Launch:
            args = tuple(Image(**arg) if isinstance(arg, dict) else arg for arg in item["args"])
            item.update(program=programs[item["program"]], args=args)
            return Launch(**item)

        buffers = (Buffer(**item | {"dtype": np.dtype(item["dtype"])}) for item in plan["buffers"])
        launches = map(launch, plan["launches"])
        return cls(**plan | {"buffers": tuple(buffers), "launches": tuple(launches)})


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if isinstance(v, list) else v for name, v in fields.items()}
