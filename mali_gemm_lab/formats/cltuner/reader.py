"""Read ACL's CLTuner file: the kernels of a real run, each with its local size."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from mali_gemm_lab.core.plan import Sizes
from mali_gemm_lab.core.problem import Problem
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.cltuner import authorship
from mali_gemm_lab.formats.models import is_model_file
from mali_gemm_lab.formats.text_files import read_text
from mali_gemm_lab.heuristics.acl.tuner_ids import GemmId, has_digit_flags, parse_id, why_left_out

MAX_FILE_MIB = 16
MAX_ROWS = 50_000

# Up to 19.05, an id does not end in a target and its compute units.
_ID = re.compile(
    r"[^\s,;|]+_(?:5th gen|[a-z0-9]+)_mp[0-9]+|(?:gemm|gemmlowp)_\w+(?:_[0-9]+){4}\w*",
    re.IGNORECASE,
)
_ACLS_ROW = re.compile(r"[^;]+(?:;-?[0-9]+){3,4}")
_NUMBER = re.compile(r"[+-]?[0-9][0-9.,]*")
_HEADERS = (["lws"], ["lws", "wbsm"])
_SHOWN = 8


class TunerRow(NamedTuple):
    line: int
    id: str
    lws: Sizes
    wbsm: int | None
    gemm: GemmId | None
    by_lab: bool = False  # the lab wrote it, so it does not show that ACL ran this kernel


def is_tuner_file(path: Path) -> bool:
    """Judge by the content, because Arm NN lets the user choose the file's name."""
    if not path.is_file():
        return False  # a pipe can be read only once
    if is_model_file(path):
        return False  # it is not text, and may be of any size
    text = read_text(path, MAX_FILE_MIB)
    # A shape file may name its rows after ids.
    shapes = spreadsheet.find_header(
        text, lambda row: {"m", "n", "k"} <= set(map(spreadsheet.column_key, row))
    )
    return shapes is None and _start(text) is not None


def read_tuner_rows(path: Path) -> list[TunerRow]:
    """The rows that ACL would use: of a repeated id, the first."""
    if is_model_file(path):
        raise ValueError(
            f"{path} is a model, not a CLTuner file: give the file that ACL saved for it"
        )
    text = read_text(path, MAX_FILE_MIB)
    try:
        return _rows(text)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def check_that_acl_reads(path: Path) -> None:
    """The lab forgives titles, blank rows and other separators. ACL does not."""
    read_tuner_rows(path)
    for number, line in enumerate(read_text(path, MAX_FILE_MIB).splitlines(), 1):
        if not (_ACLS_ROW.fullmatch(line) or (number == 1 and _is_header([line]))):
            raise ValueError(
                f"{path}: line {number}: ACL would refuse this file. It takes only a header and "
                "rows of id;x;y;z, with no blank lines: use the file as ACL or the lab wrote it"
            )


def gemm_rows(path: Path) -> list[tuple[TunerRow, GemmId]]:
    """The file's GEMMs. A warning lists its other kernels."""
    rows = read_tuner_rows(path)
    found = [(row, row.gemm) for row in rows if row.gemm]
    left_out = defaultdict(list)
    for row in rows:
        if row.gemm is None:
            left_out[why_left_out(row.id)].append(f"\n    line {row.line}: {row.id}")
    listing = "".join(f"\n  {why}:{''.join(ids)}" for why, ids in left_out.items())
    if not found:
        raise ValueError(
            f"{path} is a CLTuner file without a matrix product that the lab can read: "
            f"give the model or a shape file{listing[:2000]}"
        )
    if left_out:
        count = len(rows) - len(found)
        warnings.warn(f"{path}: left out {count} of {len(rows)} ids{listing}", stacklevel=2)
    return found


def read_tuner_shapes(path: Path) -> list[Problem]:
    """Each distinct problem once: the file does not say how often a kernel ran."""
    rows = gemm_rows(path)
    batched = [(r, g) for r, g in rows if g.ambiguous and g.readings()[0].conv_form is None]
    if unsure := [f"line {r.line} ({g.d1} by {g.d2})" for r, g in batched]:
        more = f" and {len(unsure) - _SHOWN} more" if len(unsure) > _SHOWN else ""
        warnings.warn(
            f"{path}: read as M and batch: {', '.join(unsure[:_SHOWN])}{more}. For a convolution "
            "these are width and height, and M is their product: if so, save the shapes as CSV "
            "and correct them",
            stacklevel=2,
        )
    return list(dict.fromkeys(replace(g.readings()[0], name=f"line {r.line}") for r, g in rows))


def _is_header(row: Sequence[str]) -> bool:
    return " ".join(row).lstrip("\ufeff").lower().split() in _HEADERS


def _start(text: str) -> spreadsheet.Header | None:
    """The first kernel's row, which tells the separator; failing that, the header."""
    first = spreadsheet.find_header(text, lambda row: bool(_ID.fullmatch(row[0].strip())))
    return first or spreadsheet.find_header(text.replace(";", " "), _is_header)


def _rows(text: str) -> list[TunerRow]:
    start = _start(text)
    if start is None:
        raise ValueError("not a CLTuner file: give the one that ACL saved, with rows of id;x;y;z")
    found: dict[str, TunerRow] = {}
    widths = (3, 4)
    for count, (line, row) in enumerate(spreadsheet.rows(text, start.delimiter)):
        if count > MAX_ROWS:
            raise ValueError(f"more rows than the limit of {MAX_ROWS:,}: split the file")
        texts = [cell.strip() for cell in row]
        while not texts[-1]:
            texts.pop()
        if _is_header(texts):
            widths = (2 + len(" ".join(texts).split()),) * 2
        elif texts[0].startswith("#"):
            continue
        elif _is_damaged_row(texts) or (line >= start.row.line and not _is_prose(texts)):
            try:
                parsed = _row(line, texts, widths)
            except ValueError as error:
                raise ValueError(f"line {line}: {error}: correct the row, or remove it") from None
            found.setdefault(parsed.id, parsed)
    return _with_authors(list(found.values()))


def _with_authors(rows: list[TunerRow]) -> list[TunerRow]:
    """The rows without the lab's listings. Its first release had none, but used 1 and 0."""
    listed = {
        d
        for row in rows
        if authorship.is_listing(row.id)
        for d in authorship.listed_digests(row.id)
    }
    kernels = [row for row in rows if not authorship.is_listing(row.id)]
    return [
        row._replace(
            by_lab=authorship.digest(row.id) in listed
            or bool(row.gemm and has_digit_flags(row.id, row.gemm))
        )
        for row in kernels
    ]


def _is_prose(texts: Sequence[str]) -> bool:
    return len(texts) == 1 and len(texts[0].split()) > 2 and "_" not in texts[0].split()[0]


def _is_damaged_row(texts: Sequence[str]) -> bool:
    """A first row with a fault must not pass for a title."""
    numbers = sum(bool(_NUMBER.fullmatch(text)) for text in texts)
    return numbers >= 2 or texts[0].lower().startswith("gemm_")


def _row(line: int, texts: Sequence[str], widths: Sequence[int]) -> TunerRow:
    name, *rest = texts
    if len(rest) not in widths or not name:
        form = "id;x;y;z;wbsm" if widths[0] == 4 else "id;x;y;z"
        raise ValueError(f"expected {form}, and found {';'.join(texts)[:200]!r}")
    x, y, z, *wbsm = map(spreadsheet.read_int, rest)
    if min(x, y, z) < 0:
        raise ValueError("a local size is negative")
    return TunerRow(line, name, (x, y, z), wbsm[0] if wbsm else None, parse_id(name))
