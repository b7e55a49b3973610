"""The results frame as a CSV file that reads back equal."""

import csv
import io
import math
import re
from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.schema import (
    ACL_PARAMETERS,
    FIXED_COLUMNS,
    REQUIRED_COLUMNS,
    STATUSES,
)
from mali_gemm_lab.core.activation import as_activation
from mali_gemm_lab.core.conv_form import as_conv_form
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.core.problem import as_dtype, as_op
from mali_gemm_lab.families import parse_config
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.text_files import read_text, write_text

MAX_FILE_MIB = 1024

_FLOAT_COLUMNS = [name for name, column in FIXED_COLUMNS.items() if column.dtype == "float64"]
# `frame.to_csv` writes the index with no title, and pandas reads that back as "Unnamed: 0".
_INDEX_TITLE = re.compile(r"|Unnamed: \d+")
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]\d+)?"


def results_csv(frame: pd.DataFrame) -> str:
    """A results frame as CSV text, exactly as `write_results` writes it."""
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"{type(frame).__name__} is not a frame: give the frame, then the path")
    safe = frame.rename(columns=_escaped)
    quoting: Any = csv.QUOTE_MINIMAL
    for name in safe.select_dtypes(exclude=["number", "bool", "datetime"]):
        texts = [value for value in safe[name].unique() if isinstance(value, str)]
        if any(spreadsheet.escape_formula(text) != text for text in texts):
            safe[name] = safe[name].astype(object).map(_escaped)
        if any("\r" in text for text in texts):
            quoting = csv.QUOTE_NONNUMERIC  # older Pythons leave a lone carriage return unquoted
    return safe.to_csv(index=False, lineterminator="\n", quoting=quoting)


def write_results(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a results frame as a CSV file, which `read_results` reads back equal.

    The file is compressed if `path` ends in `.gz`, and a failed write leaves the earlier file
    whole. Text that a spreadsheet would run as a formula is written behind an apostrophe.
    """
    write_text(path, results_csv(frame))


def read_results(path: PathLike) -> pd.DataFrame:
    """Read a results frame from a CSV file, which may be gzipped.

    The file may come from `write_results` or `frame.to_csv`, and a spreadsheet may have saved it
    since, as UTF-8. It needs the columns `device`, `m`, `n`, `k`, `config` and `status`. Columns
    of your own are kept, and come last.

    Raises:
        ValueError: The file cannot be read. A bad cell is named by its row and column.
    """
    text = read_text(path, MAX_FILE_MIB)
    try:
        table = _text_table(text)
        decimal_comma = spreadsheet.has_decimal_commas(
            " ".join(table[name]) for name in _FLOAT_COLUMNS if name in table
        )
        typed = {name: _typed(table[name], decimal_comma) for name in table}
        frame = results_frame(pd.DataFrame(typed))
        untimed = (frame["status"] == "ok") & ~(frame["time_us"] > 0)
        if untimed.any():
            row = table.index[untimed.argmax()]
            raise ValueError(f"row {row} is ok but has no time_us above 0: is the file cut short?")
    except ValueError as error:
        raise ValueError(f"{path}: {str(error).strip()}") from None
    return frame


def _escaped(value: Any) -> Any:
    return spreadsheet.escape_formula(value) if isinstance(value, str) else value


def _is_header(row: Sequence[str]) -> bool:
    return len(set(REQUIRED_COLUMNS) & set(map(spreadsheet.column_key, row))) >= 3


def _text_table(text: str) -> pd.DataFrame:
    """The cells as text, under the frame's column names, indexed by a spreadsheet's row numbers."""
    header = spreadsheet.find_header(text, _is_header)
    if header is None:
        raise ValueError(
            f"no header with the columns {', '.join(REQUIRED_COLUMNS)}: give a file of results"
        )
    *above, header_line = islice(io.StringIO(text[: 2**20], newline=""), header.row.line)
    # Spaces belong to a name or a device, unless the header shows that every cell is padded.
    titles = header_line.rstrip("\r\n").split(header.delimiter)
    padded = any(t != t.strip() and _column_name(t.strip('" ')) in FIXED_COLUMNS for t in titles)
    table = pd.read_csv(
        io.BytesIO(text[sum(map(len, above)) :].encode()),
        sep=header.delimiter,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=padded,
    )
    table.index += header.row.line
    names = [_column_name(cell) for cell in table.iloc[0]]
    body = table.iloc[1:]
    body = body.apply(lambda column: column.str.strip()) if padded else body
    # Drop empty rows, code fences, and the header where files were joined end to end.
    key = names.index(next(name for name in REQUIRED_COLUMNS if name in names))
    suspects = body[body[key].str.strip().isin(["", "```", "~~~", table.iloc[0, key].strip()])]
    body = body.drop(
        [
            number
            for number, *row in suspects.itertuples()
            if not "".join(row).strip()
            or spreadsheet.is_fence(row)
            or list(map(_column_name, row)) == names
        ]
    )
    columns: dict[str, pd.Series] = {}
    for position, name in enumerate(names):
        if _INDEX_TITLE.fullmatch(name):
            if (not columns and body[position].str.isdigit().all()) or not body[position].any():
                continue
            name = name or f"Unnamed: {position}"
        if name in columns:
            raise ValueError(f"two columns are called {name}: remove one")
        columns[name] = body[position]
    return pd.DataFrame(_with_parameter_names(columns), dtype=object)


def _with_parameter_names(columns: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Give parameters their own spelling: a column titled `Unroll` is the parameter `unroll`."""
    configs = " ".join(columns["config"].unique()) if "config" in columns else ""
    stated = set(re.findall(r"(\w+)=", configs))
    names = (stated | {f"config_{name}" for name in stated}) - columns.keys()
    return {
        key if (key := spreadsheet.column_key(name)) in names else name: column
        for name, column in columns.items()
    }


def _column_name(title: str) -> str:
    key = spreadsheet.column_key(title)
    return (
        key
        if key in FIXED_COLUMNS or key in ACL_PARAMETERS
        else spreadsheet.unescape_formula(title.strip())
    )


def _read_float(text: str, decimal_comma: bool) -> float:
    try:
        number = float(text.replace(",", ".") if decimal_comma else text)
    except ValueError:
        number = math.inf
    if math.isinf(number):
        raise ValueError(f"{text!r} is not a plain number: write it as in 1234.5")
    return number


def _read_status(text: str) -> str:
    if text.lower() not in STATUSES:
        raise unknown_name("status", text, STATUSES)
    return text.lower()


def _read_config(text: str) -> str:
    parse_config(text)
    return text


_BY_TYPE: dict[str, Callable[[str], Any]] = {
    "int64": spreadsheet.read_size,
    "Int64": spreadsheet.read_int,
    "bool": spreadsheet.read_flag,
    "boolean": spreadsheet.read_flag,
}
_BY_NAME: dict[str, Callable[[str], Any]] = {
    "dtype": as_dtype,
    "op": as_op,
    "activation": lambda text: str(as_activation(text)),
    "conv_form": lambda text: str(as_conv_form(text)),
    "config": _read_config,
    "status": _read_status,
    "target": lambda text: spreadsheet.unescape_formula(text).lower(),
    "release": lambda text: text.replace(",", "."),  # a spreadsheet takes 24.04 for a number
}


def _typed(texts: pd.Series, decimal_comma: bool) -> np.ndarray:
    """A column's values. Most cells repeat, so each distinct text is read only once."""
    name = str(texts.name)
    column = FIXED_COLUMNS.get(name)
    if column is None:
        return texts.to_numpy() if name in ACL_PARAMETERS else _inferred(texts)
    read = _BY_NAME.get(name) or _BY_TYPE.get(column.dtype)
    if column.dtype == "float64":
        read = partial(_read_float, decimal_comma=decimal_comma)
    codes, distinct = pd.factorize(texts.to_numpy())
    values = np.empty(len(distinct), dtype=object)
    for code, text in enumerate(distinct):
        try:
            if column.required and not text.strip():
                raise ValueError("the cell is empty: fill it in, or remove the row")
            if read is None:
                values[code] = spreadsheet.unescape_formula(text)
            elif text.strip():
                values[code] = read(text.strip())
        except ValueError as error:
            row = texts.index[(codes == code).argmax()]
            raise ValueError(f"row {row}, column {name}: {error}") from None
    return (values.astype(float) if column.dtype == "float64" else values)[codes]


def _inferred(texts: pd.Series) -> np.ndarray:
    """A user's own column becomes numbers or flags only if that loses nothing: 007 stays text."""
    given = texts[texts != ""]
    complete = 0 < len(given) == len(texts)
    if complete and given.str.lower().isin(["true", "false"]).all():
        return (texts.str.lower() == "true").to_numpy(dtype=bool)
    if given.str.fullmatch(_PLAIN_NUMBER).all() and not given.str.fullmatch(r"-?\d{16,}").any():
        whole = complete and given.str.fullmatch(r"-?\d+").all()
        return np.array([float(text or "nan") for text in texts]).astype(int if whole else float)
    return np.array([spreadsheet.unescape_formula(text) for text in texts], dtype=object)
