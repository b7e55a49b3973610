"""Read a shape file as people save or type it."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.shapes.column_advice import column_advice, is_remark
from mali_gemm_lab.formats.shapes.columns import (
    MAX_PROBLEMS,
    NUMBER,
    READERS,
    SIZES,
    count_numbers,
    header_fields,
    is_header,
    title_keys,
)
from mali_gemm_lab.formats.shapes.separators import with_separators
from mali_gemm_lab.formats.shapes.size_order import check_order, order_in
from mali_gemm_lab.formats.spreadsheet import CsvRow, Header
from mali_gemm_lab.formats.text_files import read_text

# A quote that is not closed draws the rows below it into its cell.
_SWALLOWED_ROW = re.compile(r"[\r\n][^\r\n]*?\d *[,;\t|] *\d+ *[,;\t|] *\d")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")


def read_shapes(path: Path, dtype: str | None = None) -> list[Problem]:
    """With `dtype`, the file's own types are not read, so they may be any."""
    text = read_text(path)
    try:
        problems, ignored = _parse(with_separators(text), dtype)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if any(ignored.values()) or not all(map(is_remark, ignored)):
        said = "; ".join([", ".join(map(repr, ignored)), *filter(None, ignored.values())])
        warnings.warn(f"{path}: ignored columns: {said}", stacklevel=5)
    return problems


def _looks_like_shape(row: Sequence[str]) -> bool:
    """The test is loose, so that a first shape with a typing error is not skipped as a title."""
    numeric = bool(NUMBER.fullmatch(row[0])) or count_numbers(row) >= 2
    return numeric and len(row) > 1 and not _is_comment(row)


def _is_comment(row: Sequence[str], starts_with_size: bool = True) -> bool:
    """Whether # starts a remark or disables a shape. A layer called #3 or a #DIV/0! is data."""
    first = row[0].strip()
    disabled_shape = starts_with_size and bool(NUMBER.fullmatch(first[1:]))
    return first.startswith("#") and (disabled_shape or count_numbers(row) < 2)


def _is_total(row: CsvRow, fields: Sequence[str | None], k_above: int) -> bool:
    """Whether the row is labelled as a total, and its k is the sum of those above."""
    if re.search(r"\b(totals?|sum)\b", " ".join(row.cells), re.IGNORECASE):
        with suppress(ValueError, IndexError):
            return spreadsheet.read_int(row.cells[fields.index("k")]) == k_above
    return False


def _parse(text: str, dtype: str | None) -> tuple[list[Problem], dict[str, str]]:
    """The problems, and each ignored column with advice if it may have been meant as a field."""
    header = spreadsheet.find_header(text, is_header)
    first_shape = spreadsheet.find_header(text, _looks_like_shape)
    start = header or first_shape
    if start is None:
        raise ValueError(
            "no shapes found: write a header with the columns m, n and k, or rows of M,N,K,B, "
            "separated by commas, semicolons or tabs"
        )
    fields = header_fields(header.row) if header else _headerless_fields(text, start)
    # The header comes again where files were joined end to end.
    header_titles = title_keys(header.row) if header else None
    if dtype:
        fields = ["replaced" if field == "dtype" else field for field in fields]
    # A file of results has a row for each config, and each of them gives the problem's count.
    of_results = header_titles is not None and any(
        {"config", other} <= set(header_titles) for other in ("status", "time_us")
    )
    names_are_remarks = header is None or _is_comment(header.row.cells)
    problems: list[Problem] = []
    body: list[CsvRow] = []
    seen: set[Problem] = set()
    k_above = 0
    for row in spreadsheet.rows(text, start.delimiter):
        if names_are_remarks and count_numbers(row.cells) < 2:
            check_order(row, fields)
        if _is_comment(row.cells, fields[0] in SIZES) or title_keys(row) == header_titles:
            continue
        if row.line < start.row.line:
            if count_numbers(row.cells) >= 3:
                raise ValueError(f"line {row.line}: a shape stands above the header: move it below")
            continue
        if len(body) > 1 and _is_total(row, fields, k_above):
            raise ValueError(f"line {row.line} is the total of the rows above it: remove it")
        problem, count = _problem(row, fields, start.delimiter)
        problems += [problem] * (0 if of_results and problem in seen else count)
        if len(problems) > MAX_PROBLEMS:
            raise ValueError(f"more rows than the limit of {MAX_PROBLEMS:,}: split the file")
        seen.add(problem)
        body.append(row)
        k_above += problem.k
    if not problems:
        raise ValueError("there is a header but no shapes: add a row for each")
    titles = enumerate(header.row.cells if header and not of_results else ())
    return problems, {
        title.strip(): column_advice(
            title.strip(), fields, {"".join(r.cells[i : i + 1]) for r in body}
        )
        for i, title in titles
        if title.strip() and not fields[i]
    }


def _headerless_fields(text: str, start: Header) -> list[str | None]:
    width = max(i for i, cell in enumerate(start.row.cells, 1) if cell.strip())
    order: list[str | None] = []
    advice = "name the columns m, n and k in a header, or write rows of M,N,K,B alone"
    for row in spreadsheet.rows(text, start.delimiter):
        if row.line == start.row.line:
            break
        if named := order_in(" ".join(row.cells)):
            if (
                len(named) < width
                or (len(named) > width and named[-1] != "batch")
                or named != (order or named)
            ):
                raise ValueError(
                    f"line {row.line} names other columns than the rows have: {advice}"
                )
            order = named
            continue
        # Its columns may be in another order, so this row cannot be skipped as a title.
        if sum(bool(cell.strip()) for cell in row.cells) >= width and not _is_comment(row.cells):
            raise ValueError(f"line {row.line}: this header lacks m, n or k: {advice}")
    if width not in (3, 4):
        raise ValueError(f"line {start.row.line} has {width} cells and no header: {advice}")
    return order or list(SIZES)


def _problem(row: CsvRow, fields: Sequence[str | None], delimiter: str) -> tuple[Problem, int]:
    """The row's problem, and how often it runs."""
    texts = [cell.strip() for cell in row.cells]
    if any(texts[len(fields) :]):
        raise ValueError(
            f"line {row.line} has more than {len(fields)} cells: name every column in a header, "
            "and quote text that holds the separator"
        )
    texts += [""] * (len(fields) - len(texts))
    values = {}
    for number, (field, text) in enumerate(zip(fields, texts, strict=False), 1):
        try:
            if _SWALLOWED_ROW.search(text):
                raise ValueError("a quote is not closed: close it")
            if field in SIZES:
                text = re.sub(r"(?<=\d)\s+#.*", "", text)
            if field in SIZES and delimiter == "," and _THOUSANDS.fullmatch(text):
                text = text.replace(",", "")  # a comma-separated file has no decimal commas
            if field in READERS and text:
                values[field] = READERS[field](text)
            elif field in ("m", "n", "k"):
                raise ValueError("the cell is empty: give a size, or remove the row")
        except ValueError as error:
            column = f"column {number}" + (f" ({field})" if field else "")
            raise ValueError(f"line {row.line}, {column}: {error}") from None
    count = values.pop("count", 1)
    try:
        return Problem(**values), count
    except ValueError as error:
        raise ValueError(f"line {row.line}: {error}") from None
