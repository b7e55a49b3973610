"""CSV as people and spreadsheets save it: where the header is, and what a cell means."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from mali_gemm_lab.core.problem import MAX_DIMENSION, Problem
from mali_gemm_lab.core.values import as_int_between

DELIMITERS = ",;\t|"
HEADER_WITHIN_ROWS = 100

# Apostrophes before a formula are counted in, so that restoring is the exact reverse of defusing.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
_WHOLE = re.compile(r"[+-]?\d{1,18}(?:[.,](?:0{1,2}|0{4,}))?")
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?[eE]\+?[01]?\d")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[\s'_\u2019]\d{3}){1,5}")
_TRUE = ("1", "1.0", "true", "t", "yes", "y", "wahr", "vrai", "verdadero")
_FALSE = ("0", "0.0", "false", "f", "no", "n", "falsch", "faux", "falso")


class Row(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]


class Header(NamedTuple):
    delimiter: str
    row: Row


def rows(text: str, delimiter: str) -> Iterator[Row]:
    """Every row that holds anything."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; look for a quote that is not closed") from None


def find_header(text: str, accepts: Callable[[Sequence[str]], bool]) -> Header | None:
    """The first row that `accepts` takes under some delimiter. What is above it is a title."""
    found = []
    for delimiter in DELIMITERS:
        with suppress(ValueError):
            for row in islice(rows(text[: 2**20], delimiter), HEADER_WITHIN_ROWS):
                if accepts(row.cells):
                    found.append(Header(delimiter, row))
                    break
    return min(found, key=lambda header: header.row.line, default=None)


def column_key(title: str) -> str:
    """`rhs_constant` for " RHS constant"."""
    return re.sub(r"[\s_-]+", "_", title.lstrip("#\ufeff").strip().lower())


def read_int(text: str) -> int:
    text = text.strip()
    if _WHOLE.fullmatch(text):
        return int(re.split("[.,]", text)[0])
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if _SCIENTIFIC.fullmatch(text):
        # 1.25E+04 may be a spreadsheet's rounding of 12544, so every digit must be there.
        number = Decimal(text)
        if number.as_tuple().exponent == 0 or ("." not in text and number < 2**63):
            return int(number)
    raise ValueError(f"{text!r} is not a whole number: write digits alone, as in 1024")


def read_size(text: str) -> int:
    return as_int_between("size", read_int(text), 1, MAX_DIMENSION)


def read_op(text: str) -> str:
    return Problem(1, 1, 1, op=text).op


def read_flag(text: str) -> bool:
    word = text.strip().lower()
    if word not in _TRUE + _FALSE:
        raise ValueError(f"{text.strip()!r} is not a flag: write 1 or 0, or true or false")
    return word in _TRUE


def defuse(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def restore(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
