"""Mesa's disassembly of Bifrost or Valhall code, as instructions and loops."""

import re
from typing import NamedTuple

_CLAUSE = re.compile(r"clause_(\d+):")
_TO_CLAUSE = re.compile(r"(?:JUMP|BRANCH)\S* .*\bclause_(\d+)$")
_BY_OFFSET = re.compile(r"BRANCH\S* .*\boffset:(-\d+)$")
# Bifrost marks an instruction with its unit, * or +. Valhall only indents it.
_INSTRUCTION = re.compile(r"\s+[*+]?([A-Z][A-Z0-9_]*)\b")


class Loop(NamedTuple):
    """Lines `first` to `last` of a listing."""

    first: int
    last: int

    def holds(self, other: "Loop") -> bool:
        return self != other and self.first <= other.first and other.last <= self.last


def opcodes(lines: list[str]) -> list[str]:
    """Those of the instructions that do something: NOPs fill unused slots."""
    found = (_INSTRUCTION.match(line) for line in lines)
    return [match[1] for match in found if match and match[1] != "NOP"]


def loops(lines: list[str]) -> list[Loop]:
    """What each backward branch encloses. Branches to one place make one loop."""
    clauses: dict[str, int] = {}
    instructions: list[int] = []
    ends: dict[int, int] = {}
    for number, line in enumerate(lines):
        if label := _CLAUSE.fullmatch(line):
            clauses[label[1]] = number
        elif _INSTRUCTION.match(line):
            instructions.append(number)
            if (jump := _TO_CLAUSE.search(line)) and jump[1] in clauses:
                ends[clauses[jump[1]]] = lines.index("}", number)
            elif jump := _BY_OFFSET.search(line):
                # Valhall counts from the instruction after the branch.
                ends[instructions[int(jump[1])]] = number
    return [Loop(first, last) for first, last in sorted(ends.items())]
