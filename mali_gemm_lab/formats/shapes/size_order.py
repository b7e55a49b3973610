"""The order of M, N and K in a shape file that names them only in a title or a comment."""

import re
from collections.abc import Sequence
from itertools import groupby

from mali_gemm_lab.formats.shapes.columns import SIZES, field_of
from mali_gemm_lab.formats.spreadsheet import CsvRow


def _words(remark: str, pattern: str) -> list[str]:
    return re.findall(pattern, re.sub(r"(?<=\b[mnkb])x|(?<=x[mnkb])x", " ", remark.lower()))


def check_order(remark: CsvRow, fields: Sequence[str | None]) -> None:
    """A remark may name the sizes in a way that is not understood, or for later rows only."""
    sizes = [field for field in fields if field in ("m", "n", "k")]
    named = [w for w in dict.fromkeys(_words(" ".join(remark.cells), "[a-z]+")) if w in sizes]
    if len(named) == len(sizes) and named != sizes:
        raise ValueError(
            f"line {remark.line} names the sizes in the order {','.join(named)}, and the rows "
            f"would be read as {','.join(sizes)}: name the columns in one header, without a #"
        )


def order_in(remark: str) -> list[str | None]:
    """The sizes that a title or a comment lists, as in "B x M x N x K", in that order."""
    words = _words(remark, "[a-z_]+")
    runs = groupby((field_of(w) for w in words if w not in ("x", "by", "and")), SIZES.__contains__)
    lists = [list(run) for are_sizes, run in runs if are_sizes]
    lists += [
        list(map(field_of, word)) for word in words if sorted(word) in (list("kmn"), list("bkmn"))
    ]
    return next((run for run in lists if len(set(run)) == len(run) and {*"mnk"} <= set(run)), [])
