"""Mesa's disassembly of Bifrost or Valhall code, as instructions and loops."""

import re
from typing import NamedTuple

_CLAUSE = re.compile(r"clause_(\d+):")
_TO_CLAUSE = re.compile(r"(?:JUMP|BRANCH)\S* .*\bclause_(\d+)$")
_BY_OFFSET = re.compile(r"BRANCH\S* .*\boffset:(-\d+)$")
# Bifrost marks an instruction with its unit, * or +. Valhall only indents it.
_INSTRUCTION = re.compile(r"\s+[*+]?([A-Z][A-Z0-9_]*)\b")
# Mesa prints the indent alone for a Valhall instruction that it cannot decode, such as a signed
# shift. It still runs, and branches still count it.
_UNDECODED = re.compile(r"^ {3}$", re.MULTILINE)
_FIRST_CLAUSE = re.compile(r"^(?=clause_0:$)", re.MULTILINE)
_END_OF_BLOCK = re.compile(r"^\}.*\n", re.MULTILINE)


class Loop(NamedTuple):
    """Lines `first` to `last` of a listing."""

    first: int
    last: int

    def holds(self, other: "Loop") -> bool:
        return self != other and self.first <= other.first and other.last <= self.last


def disassembly(dump: str) -> list[str]:
    """The lines that follow the last block of the last of Mesa's intermediate forms."""
    if _FIRST_CLAUSE.search(dump):
        code = _FIRST_CLAUSE.split(dump)[-1]
    else:
        code = _UNDECODED.sub("   UNDECODED", _END_OF_BLOCK.split(dump)[-1])
    return [line.rstrip() for line in code.strip("\n").splitlines()]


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
