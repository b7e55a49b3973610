"""What the commands' printed tables share."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_REASON_CHARACTERS = 300


def with_shape(rows: pd.DataFrame) -> pd.DataFrame:
    """Adds the column `shape`, as MxNxK[xB]."""
    shapes = rows[["m", "n", "k", "batch"]].astype(str).agg("x".join, axis=1)
    return rows.assign(shape=shapes.str.removesuffix("x1"))


def print_reasons(rows: pd.DataFrame, most: int) -> None:
    """The commonest pairs of status and reason, a line each."""
    for (status, reason), count in rows.groupby(["status", "reason"]).size().nlargest(most).items():
        print(f"  {count:,} {status}: {' '.join(reason.split())[:_REASON_CHARACTERS]}")
