"""Write problems as a shape file."""

import csv
import io
from collections.abc import Iterable

from mali_gemm_lab.core.problem import PROBLEM_FIELDS, Problem, as_problems
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.shapes.columns import (
    SIZES,
)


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
        if field in SIZES or any(row[field] != default[field] for row in table)
    ]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["name", *shown])
    for problem, row in zip(listed, table, strict=True):
        values = (int(v) if isinstance(v, bool) else v for v in map(row.get, shown))
        writer.writerow([spreadsheet.escape_formula(problem.name or ""), *values])
    return text.getvalue()
