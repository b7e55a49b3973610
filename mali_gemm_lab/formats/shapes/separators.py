"""Give separators to a table that was typed with spaces, or as Markdown."""

import re
from collections.abc import Sequence

from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.shapes.columns import count_numbers, is_header

_WRITTEN_SHAPE = re.compile(r"\s*\d+(?:\s*[xX×]\s*\d+){2,3}\s*")


def with_separators(text: str) -> str:
    """A Markdown table loses its outer bars, and columns that are set apart by spaces get tabs."""
    text = re.sub(r"(?m)^[ \t]*\|(.*)\|[ \t]*(?=\r?$)", r"\1", text)
    if spreadsheet.find_header(text, lambda row: is_header(row) or count_numbers(row) >= 3):
        return text
    return "\n".join(map(_tabbed, text.splitlines()))


def _tabbed(line: str) -> str:
    if line.lstrip().startswith("#"):
        return line
    text = line.partition(" #")[0].strip()
    words = re.split("[xX×]", text) if _WRITTEN_SHAPE.fullmatch(text) else text.split()
    # Where columns stand further apart, a name can have spaces. Numbers never do.
    wide = re.split(r"\s{2,}", text)
    if _is_table_row(wide) and not any(re.search(r"\d \d", cell) for cell in wide):
        return "\t".join(wide)
    is_damaged_shape = count_numbers(words) >= 2 and words[0][0].isdigit()
    return "\t".join(words) if is_damaged_shape or _is_table_row(words) else line


def _is_table_row(words: Sequence[str]) -> bool:
    return count_numbers(words) >= 3 or (is_header(words) and all(map(_is_title, words)))


def _is_title(word: str) -> bool:
    return bool(re.fullmatch(r"[\w ]+", word)) and word.lower() not in ("x", "by", "as", "and")
