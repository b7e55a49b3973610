"""What to say of a column that is ignored, if it may have been meant to count."""

import re
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from mali_gemm_lab.core.problem import as_dtype
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.shapes.columns import FIELDS, READERS

# Words in the titles of labels, measurements and block sizes, which are no batch and no count.
_OTHER_NUMBERS = re.compile(
    r"id|index|idx|no|nr|line|row|layer|notes?|time|latency|[mun]?s|\w*flops?|macs?|bytes|\w+\d"
)
_SMALL_NUMBER = re.compile(r"[x×]?(\d{1,4})(?:[.,]0+|[x×])?")


def column_advice(title: str, present: Sequence[str | None], cells: set[str]) -> str:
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
            if texts and name not in present and any(list(map(READERS[name], texts))):
                field = field or name
    if field:
        return f"for {field}, rename {title!r}"
    absent = [name for name in ("batch", "count") if name not in present]
    if absent and has_amounts and words and not is_remark(title):
        return f"if {title!r} is the {' or the '.join(absent)}, rename it so"
    return ""


def is_remark(title: str) -> bool:
    """Whether the title is that of a label, a measurement or a block size."""
    return any(map(_OTHER_NUMBERS.fullmatch, re.findall(r"[^\W_]+", title.lower())))


def _intended_field(title: str, present: Sequence[str | None]) -> str | None:
    absent = {key: field for key, field in FIELDS.items() if field not in present}
    key = spreadsheet.column_key(title)
    words = [word for word in re.split(r"[\W_]+", key) if len(word) > 1 and word in absent]
    nearest = get_close_matches(key, absent, n=1, cutoff=0.7) or words
    return absent[nearest[0]] if nearest else None
