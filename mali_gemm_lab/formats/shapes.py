"""Shape files: a CSV row for each problem."""

import csv
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import groupby
from pathlib import Path
from typing import Any

from mali_gemm_lab.core.activation import as_activation
from mali_gemm_lab.core.conv_form import as_conv_form
from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem, as_dtype, as_op, as_problems
from mali_gemm_lab.core.values import as_int_between
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.spreadsheet import CsvRow, Header
from mali_gemm_lab.formats.text_files import read_text

MAX_PROBLEMS = 100_000

_SIZES = ("m", "n", "k", "batch")
_OTHER_TITLES = {
    "b": "batch", "batches": "batch", "batch_size": "batch", "bs": "batch",
    "layer": "name", "layer_name": "name",
    "data_type": "dtype", "datatype": "dtype", "precision": "dtype",
    "repeats": "count", "repeat": "count", "occurrences": "count",
}  # fmt: skip
# A quote that is not closed draws the rows below it into its cell.
_SWALLOWED_ROW = re.compile(r"[\r\n][^\r\n]*?\d *[,;\t|] *\d+ *[,;\t|] *\d")
_WRITTEN_SHAPE = re.compile(r"\s*\d+(?:\s*[xX×]\s*\d+){2,3}\s*")
# Words in the titles of labels, measurements and block sizes, which are no batch and no count.
_OTHER_NUMBERS = re.compile(
    r"id|index|idx|no|nr|line|row|layer|notes?|time|latency|[mun]?s|\w*flops?|macs?|bytes|\w+\d"
)
_SMALL_NUMBER = re.compile(r"[x×]?(\d{1,4})(?:[.,]0+|[x×])?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")
_NUMBER = re.compile(r"\s*[+-]?\d[\d.,]*\s*")

_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(_SIZES, spreadsheet.read_size),
    **dict.fromkeys(("rhs_constant", "adj_lhs", "adj_rhs", "bias"), spreadsheet.read_flag),
    "dtype": as_dtype,
    "op": as_op,
    "activation": lambda text: None if text.lower() == "none" else as_activation(text),
    "conv_form": as_conv_form,
    "name": spreadsheet.unescape_formula,
    "count": lambda text: as_int_between("count", spreadsheet.read_int(text), 0, MAX_PROBLEMS),
}
_FIELDS = {name.replace("_", ""): name for name in _READERS} | _OTHER_TITLES


def read_shapes(path: Path, dtype: str | None = None) -> list[Problem]:
    """With `dtype`, the file's own types are not read, so they may be any."""
    text = read_text(path)
    try:
        problems, ignored = _parse(_with_separators(text), dtype)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    if any(ignored.values()):
        titles, hints = ", ".join(map(repr, ignored)), "; ".join(filter(None, ignored.values()))
        warnings.warn(f"{path}: ignored columns: {titles}; {hints}", stacklevel=5)
    return problems


def shapes_csv(problems: Problem | Iterable[Problem]) -> str:
    """The text of a shape file, which `workload` reads back as the same problems.

    Its columns are `name,m,n,k,batch`, then each field in which some problem differs from the
    default.
    """
    listed = as_problems(problems)
    table = [problem.columns() for problem in listed]
    default = Problem(1, 1, 1).columns()
    shown = [
        field
        for field in PROBLEM_FIELDS
        if field in _SIZES or any(row[field] != default[field] for row in table)
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["name", *shown])
    for problem, row in zip(listed, table, strict=True):
        values = (int(v) if isinstance(v, bool) else v for v in map(row.get, shown))
        writer.writerow([spreadsheet.escape_formula(problem.name or ""), *values])
    return text.getvalue()


def _field(title: str) -> str | None:
    key = spreadsheet.column_key(title)
    return _FIELDS.get(key) or _FIELDS.get(key.replace("_", ""))


def _is_header(row: Sequence[str]) -> bool:
    return {"m", "n", "k"} <= set(map(_field, row))


def _looks_like_shape(row: Sequence[str]) -> bool:
    """The test is loose, so that a first shape with a typing error is not skipped as a title."""
    numeric = bool(_NUMBER.fullmatch(row[0])) or _count_numbers(row) >= 2
    return numeric and len(row) > 1 and not _is_comment(row)


def _is_comment(row: Sequence[str], starts_with_size: bool = True) -> bool:
    """Whether # starts a remark or disables a shape. A layer called #3 or a #DIV/0! is data."""
    first = row[0].strip()
    disabled_shape = starts_with_size and bool(_NUMBER.fullmatch(first[1:]))
    return first.startswith("#") and (disabled_shape or _count_numbers(row) < 2)


def _count_numbers(row: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in row)


def _is_total(row: CsvRow, fields: Sequence[str | None], k_above: int) -> bool:
    """Whether the row is labelled as a total, and its k is the sum of those above."""
    if re.search(r"\b(totals?|sum)\b", " ".join(row.cells), re.IGNORECASE):
        with suppress(ValueError, IndexError):
            return spreadsheet.read_int(row.cells[fields.index("k")]) == k_above
    return False


def _with_separators(text: str) -> str:
    """A Markdown table loses its outer bars, and columns that are set apart by spaces get tabs."""
    text = re.sub(r"(?m)^[ \t]*\|(.*)\|[ \t]*(?=\r?$)", r"\1", text)
    if spreadsheet.find_header(text, lambda row: _is_header(row) or _count_numbers(row) >= 3):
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
    is_damaged_shape = _count_numbers(words) >= 2 and words[0][0].isdigit()
    return "\t".join(words) if is_damaged_shape or _is_table_row(words) else line


def _is_table_row(words: Sequence[str]) -> bool:
    return _count_numbers(words) >= 3 or (_is_header(words) and all(map(_is_title, words)))


def _is_title(word: str) -> bool:
    return bool(re.fullmatch(r"[\w ]+", word)) and word.lower() not in ("x", "by", "as", "and")


def _parse(text: str, dtype: str | None) -> tuple[list[Problem], dict[str, str]]:
    """The problems, and each ignored column with advice if it may have been meant as a field."""
    header = spreadsheet.find_header(text, _is_header)
    first_shape = spreadsheet.find_header(text, _looks_like_shape)
    start = header or first_shape
    if start is None:
        raise ValueError(
            "no shapes found: write a header with the columns m, n and k, or rows of M,N,K,B, "
            "separated by commas, semicolons or tabs"
        )
    fields = _header_fields(header.row) if header else _headerless_fields(text, start)
    # The header comes again where files were joined end to end.
    header_titles = _titles(header.row) if header else None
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
        if names_are_remarks and _count_numbers(row.cells) < 2:
            _check_order(row, fields)
        if _is_comment(row.cells, fields[0] in _SIZES) or _titles(row) == header_titles:
            continue
        if row.line < start.row.line:
            if _count_numbers(row.cells) >= 3:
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
        title.strip(): _advice(title.strip(), fields, {"".join(r.cells[i : i + 1]) for r in body})
        for i, title in titles
        if title.strip() and not fields[i]
    }


def _advice(title: str, present: Sequence[str | None], cells: set[str]) -> str:
    """What to do if this column was meant to count, or nothing if it looks like a mere note."""
    texts = {cell.strip() for cell in cells} - {""}
    words = re.findall(r"[^\W_]+", title.lower())
    field = _intended_field(title, present)
    with suppress(ValueError):
        if "dtype" not in present and ("bits" in words or as_dtype(title)):
            return f"if {title!r} gives the type, add a column dtype with f32, f16, u8 or s8"
    small = [_SMALL_NUMBER.fullmatch(text) for text in texts]
    has_amounts = all(small) and any(int(found[1]) > 1 for found in filter(None, small))
    if has_amounts and field == "name":  # as in "layers"
        field = None
    for name in ("dtype", "op", "activation"):
        with suppress(ValueError):
            if texts and name not in present and any(list(map(_READERS[name], texts))):
                field = field or name
    if field:
        return f"for {field}, rename {title!r}"
    absent = [name for name in ("batch", "count") if name not in present]
    if absent and has_amounts and words and not any(map(_OTHER_NUMBERS.fullmatch, words)):
        return f"if {title!r} is the {' or the '.join(absent)}, rename it so"
    return ""


def _intended_field(title: str, present: Sequence[str | None]) -> str | None:
    absent = {key: field for key, field in _FIELDS.items() if field not in present}
    key = spreadsheet.column_key(title)
    words = [word for word in re.split(r"[\W_]+", key) if len(word) > 1 and word in absent]
    nearest = get_close_matches(key, absent, n=1, cutoff=0.7) or words
    return absent[nearest[0]] if nearest else None


def _titles(row: CsvRow) -> list[str]:
    return [spreadsheet.column_key(cell) for cell in row.cells]


def _header_fields(header: CsvRow) -> list[str | None]:
    fields = [_field(title) for title in header.cells]
    keys = _titles(header)
    # Beside a column with the field's own name, `layer` or `b` is just an extra column.
    fields = [None if f in keys and f != key else f for f, key in zip(fields, keys, strict=True)]
    for field in filter(None, fields):
        if fields.count(field) > 1:
            raise ValueError(f"line {header.line}: two columns give {field}: remove one")
    return fields


def _headerless_fields(text: str, start: Header) -> list[str | None]:
    width = max(i for i, cell in enumerate(start.row.cells, 1) if cell.strip())
    order: list[str | None] = []
    advice = "name the columns m, n and k in a header, or write rows of M,N,K,B alone"
    for row in spreadsheet.rows(text, start.delimiter):
        if row.line == start.row.line:
            break
        if named := _order_in(" ".join(row.cells)):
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
    return order or list(_SIZES)


def _words(remark: str, pattern: str) -> list[str]:
    return re.findall(pattern, re.sub(r"(?<=\b[mnkb])x|(?<=x[mnkb])x", " ", remark.lower()))


def _check_order(remark: CsvRow, fields: Sequence[str | None]) -> None:
    """A remark may name the sizes in a way that is not understood, or for later rows only."""
    sizes = [field for field in fields if field in ("m", "n", "k")]
    named = [w for w in dict.fromkeys(_words(" ".join(remark.cells), "[a-z]+")) if w in sizes]
    if len(named) == len(sizes) and named != sizes:
        raise ValueError(
            f"line {remark.line} names the sizes in the order {','.join(named)}, and the rows "
            f"would be read as {','.join(sizes)}: name the columns in one header, without a #"
        )


def _order_in(remark: str) -> list[str | None]:
    """The sizes that a title or a comment lists, as in "B x M x N x K", in that order."""
    words = _words(remark, "[a-z_]+")
    runs = groupby((_field(w) for w in words if w not in ("x", "by", "and")), _SIZES.__contains__)
    lists = [list(run) for are_sizes, run in runs if are_sizes]
    lists += [
        list(map(_field, word)) for word in words if sorted(word) in (list("kmn"), list("bkmn"))
    ]
    return next((run for run in lists if len(set(run)) == len(run) and {*"mnk"} <= set(run)), [])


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
            if field in _SIZES:
                text = re.sub(r"(?<=\d)\s+#.*", "", text)
            if field in _SIZES and delimiter == "," and _THOUSANDS.fullmatch(text):
                text = text.replace(",", "")  # a comma-separated file has no decimal commas
            if field in _READERS and text:
                values[field] = _READERS[field](text)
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
