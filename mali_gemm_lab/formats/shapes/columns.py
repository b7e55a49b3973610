"""Which field each column of a shape file gives, and how its cells are read."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from mali_gemm_lab.core.activation import as_activation
from mali_gemm_lab.core.conv_form import as_conv_form
from mali_gemm_lab.core.problem import as_dtype, as_op
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.spreadsheet import CsvRow

MAX_PROBLEMS = 100_000
SIZES = ("m", "n", "k", "batch")
_OTHER_TITLES = {
    "b": "batch", "batches": "batch", "batch_size": "batch", "bs": "batch",
    "layer": "name", "layer_name": "name",
    "data_type": "dtype", "datatype": "dtype", "precision": "dtype",
    "repeats": "count", "repeat": "count", "occurrences": "count",
}  # fmt: skip
NUMBER = re.compile(r"\s*[+-]?\d[\d.,]*\s*")
READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(SIZES, spreadsheet.read_size),
    **dict.fromkeys(("rhs_constant", "adj_lhs", "adj_rhs", "bias"), spreadsheet.read_flag),
    "dtype": as_dtype,
    "op": as_op,
    "activation": lambda text: None if text.lower() == "none" else as_activation(text),
    "conv_form": as_conv_form,
    "name": spreadsheet.unescape_formula,
    "count": lambda text: as_int_between("count", spreadsheet.read_int(text), 0, MAX_PROBLEMS),
}
FIELDS = {name.replace("_", ""): name for name in READERS} | _OTHER_TITLES


def field_of(title: str) -> str | None:
    key = spreadsheet.column_key(title)
    return FIELDS.get(key) or FIELDS.get(key.replace("_", ""))


def is_header(row: Sequence[str]) -> bool:
    return {"m", "n", "k"} <= set(map(field_of, row))


def count_numbers(row: Sequence[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in row)


def title_keys(row: CsvRow) -> list[str]:
    return [spreadsheet.column_key(cell) for cell in row.cells]


def header_fields(header: CsvRow) -> list[str | None]:
    fields = [field_of(title) for title in header.cells]
    keys = title_keys(header)
    # Beside a column with the field's own name, `layer` or `b` is just an extra column.
    fields = [None if f in keys and f != key else f for f, key in zip(fields, keys, strict=True)]
    for field in filter(None, fields):
        if fields.count(field) > 1:
            raise ValueError(f"line {header.line}: two columns give {field}: remove one")
    return fields
