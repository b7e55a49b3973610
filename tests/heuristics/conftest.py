import csv
import gzip
from functools import cache
from pathlib import Path

import pytest

GOLDEN = Path(__file__).parents[1] / "golden" / "heuristics"
TEXT_INPUTS = ("release", "device_name")


def cell(name, text):
    if name in TEXT_INPUTS:
        return text
    return int(text) if text.isdigit() else text or None


@cache
def read_golden(decision):
    """The answers of ACL's own C++, as (inputs, outputs); outputs are None where it has none."""
    with gzip.open(GOLDEN / f"{decision}.csv.gz", "rt", newline="") as file:
        header, *lines = csv.reader(file)
    ok = header.index("ok")
    rows = []
    for line in lines:
        cells = [(name, cell(name, text)) for name, text in zip(header, line, strict=True)]
        rows.append((dict(cells[:ok]), dict(cells[ok + 1 :]) if line[ok] == "1" else None))
    return rows


@pytest.fixture(scope="session")
def golden():
    return read_golden
