"""CSV as people and spreadsheets save it: where the header is, and what a cell means."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from mali_gemm_lab.core.problem import MAX_DIMENSION
from mali_gemm_lab.core.values import as_int_between

_DELIMITERS = ",;\t|"
_HEADER_WITHIN_ROWS, _HEADER_WITHIN_CHARACTERS = 100, 2**20

# Text that already has apostrophes before a formula gets one more, so that it reads back equal.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")
# 64, 64.0 or 64,00, but not 64.000, in which the point may separate thousands.
_WHOLE = re.compile(r"[+-]?\d{1,18}(?:[.,](?:0{1,2}|0{4,}))?")
_SCIENTIFIC = re.compile(r"\d(?:\.\d+)?[eE]\+?[01]?\d")
# 12 544 or 12'544.
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[\s'_\u2019]\d{3}){1,5}")
_FENCE = re.compile(r"(?:```|~~~)[\w-]*|[|:\s-]*(?:--|:-|-:)[|:\s-]*")
_TRUE = ("1", "1.0", "true", "t", "yes", "y")
_FALSE = ("0", "0.0", "false", "f", "no", "n")


class CsvRow(NamedTuple):
    line: int  # the line on which the row starts, counted from 1
    cells: list[str]


class Header(NamedTuple):
    delimiter: str
    row: CsvRow


def rows(text: str, delimiter: str) -> Iterator[CsvRow]:
    """Every row that is not empty, and is not Markdown's own."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells) and not is_fence(cells):
                yield CsvRow(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line}: {error}; look for a quote that is not closed") from None


def is_fence(cells: Sequence[str]) -> bool:
    """Whether a row is the fence of a Markdown code block, or the rule under a table's header."""
    return bool(_FENCE.fullmatch("".join(cells).strip()))


def find_header(text: str, accepts: Callable[[Sequence[str]], bool]) -> Header | None:
    """The first row that `accepts` takes under some delimiter. What is above it is a title."""
    start, found = text[:_HEADER_WITHIN_CHARACTERS], []
    for delimiter in _DELIMITERS:
        with suppress(ValueError):
            for row in islice(rows(start, delimiter), _HEADER_WITHIN_ROWS):
                if accepts(row.cells):
                    found.append(Header(delimiter, row))
                    break
    return min(found, key=lambda header: header.row.line, default=None)


def column_key(title: str) -> str:
    """A title in the form in which it is compared: " RHS constant" becomes `rhs_constant`."""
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


def has_decimal_commas(cells: Iterable[str]) -> bool:
    """True only if no number has a point, and some comma cannot be separating thousands."""
    numbers = " ".join(cells)
    return "." not in numbers and re.search(r",(?!\d{3}\b)", numbers) is not None


def read_size(text: str) -> int:
    return as_int_between("size", read_int(text), 1, MAX_DIMENSION)


def read_flag(text: str) -> bool:
    word = text.strip().lower()
    if word not in _TRUE + _FALSE:
        raise ValueError(f"{text.strip()!r} is not a flag: write 1 or 0, or true or false")
    return word in _TRUE


def escape_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
