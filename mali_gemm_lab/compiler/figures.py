"""Read what Mesa prints while it builds: each kernel's statistics and its inner loop."""

import re
from collections import Counter
from dataclasses import dataclass

from mali_gemm_lab.compiler.disassembly import Loop, disassembly, loops, opcodes

_STATISTICS = re.compile(r"^MESA_SHADER_KERNEL shader: (.*)$", re.MULTILINE)
_LOADS = ("LOAD", "LD_", "TEX")
# Every thread of these has 64 registers, so Mesa's "1 threads" is all that they can run.
_NEVER_HALVED = ("g71", "g72")


@dataclass(frozen=True)
class Figures:
    registers: int
    occupancy: float
    spills: int
    fills: int
    arrays_in_memory: bool  # private arrays that never reached registers, which is no spill
    disassembly: str
    loop: str  # the innermost loop with the most multiplications, if there is one
    nested: bool  # that loop lies in another, so its passes need not be steps of K
    instructions: int  # these four count one pass of the loop
    float_fmas: int
    integer_multiplies: int
    loads: int


def read_report(report: str, target: str) -> list[Figures]:
    """One for each kernel, in the order of the build."""
    parts = _STATISTICS.split(report)
    return [_figures(*pair, target) for pair in zip(parts[::2], parts[1::2], strict=False)]


def _figures(dump: str, statistics: str, target: str) -> Figures:
    def stated(pattern: str) -> int:
        if match := re.search(pattern, statistics):
            return int(match[1])
        raise ValueError(f"this Mesa prints statistics that the lab cannot read: {statistics}")

    spills = stated(r"(\d+):\d+ spills:fills")
    lines = disassembly(dump)
    every = loops(lines)

    def counted(loop: Loop) -> Counter[str]:
        return Counter(opcodes(lines[loop.first : loop.last + 1]))

    def multiplications(loop: Loop) -> tuple[int, int]:
        # Beside FMAs or dot products, an IMUL makes an address, or belongs to a tail that goes by
        # bytes. Of equals, the tail comes last.
        counts = counted(loop)
        products = counts["FMA"] + _dot_products(counts)
        return products, 0 if products else counts["IMUL"]

    innermost = [loop for loop in every if not any(map(loop.holds, every))]
    inner = max(innermost, key=multiplications, default=Loop(0, -1))
    counts = counted(inner)
    return Figures(
        registers=stated(r"(\d+) registers used"),
        occupancy=1.0 if target in _NEVER_HALVED else min(stated(r"(\d+) threads") / 2, 1.0),
        spills=spills,
        fills=stated(r"\d+:(\d+) spills:fills"),
        arrays_in_memory=spills == 0 and stated(r"(\d+) spill cost") > 0,
        disassembly="\n".join(lines),
        loop="\n".join(lines[inner.first : inner.last + 1]),
        nested=any(loop.holds(inner) for loop in every),
        instructions=counts.total(),
        float_fmas=counts["FMA"],
        integer_multiplies=_integer_multiplies(counts),
        loads=sum(count for opcode, count in counts.items() if opcode.startswith(_LOADS)),
    )


def _integer_multiplies(counts: Counter[str]) -> int:
    """Beside dot products, an IMUL makes an address. With none, the two uses look alike."""
    return _dot_products(counts) or counts["IMUL"]


def _dot_products(counts: Counter[str]) -> int:
    return counts["IDPADD"] + counts["IDP"]
