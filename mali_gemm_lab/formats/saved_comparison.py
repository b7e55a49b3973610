"""Read back the table that the Compare view exports."""

import io
from collections.abc import Sequence

import pandas as pd

from mali_gemm_lab.core.paths import PathLike
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.formats import spreadsheet
from mali_gemm_lab.formats.text_files import read_text

_SIDE_TEXTS = ("device", "driver", "protocol", "target", "release", "config", "emulated")
_TEXTS = [
    "name", "dtype", "op", "activation", "conv_form", "held_by", "by", "outcome", "reason",
    *(f"{side}_{name}" for side in "ab" for name in _SIDE_TEXTS),
]  # fmt: skip
_FLAGS = ["rhs_constant", "adj_lhs", "adj_rhs", "bias", "tie"]
_REQUIRED = [name for name in (*PROBLEM_FIELDS, "tie") if name not in _TEXTS]
_FIGURES = [
    "speedup", "a_best_on_b", "b_best_on_a", "shared_configs", "changed_kernels",
    *(f"{side}_{name}" for side in "ab" for name in ("us", "gflops", "configs")),
]  # fmt: skip


def read_comparison(path: PathLike) -> pd.DataFrame | None:
    """What `analysis.compare` returned, or None if the file is of another kind."""
    text = read_text(path)
    if not (header := spreadsheet.find_header(text, _is_header)):
        return None
    try:
        table = pd.read_csv(
            io.StringIO(text), sep=header.delimiter, skiprows=header.row.line - 1, header=0,
            names=[spreadsheet.column_key(title) or i for i, title in enumerate(header.row.cells)],
            dtype=dict.fromkeys([*_TEXTS, *_FIGURES, *_FLAGS], str), skipinitialspace=True,
            keep_default_na=False, na_values=[""],
        ).dropna(subset=_REQUIRED)  # fmt: skip
        texts = table[_TEXTS].fillna("").map(spreadsheet.unescape_formula)
        figures = table[_FIGURES]
        if spreadsheet.has_decimal_commas(figures.fillna("").to_numpy().ravel()):
            figures = figures.replace(",", ".", regex=True)
        flags = table[_FLAGS].map(spreadsheet.read_flag)
        return table.assign(**texts, **flags, **figures.apply(pd.to_numeric))
    except (KeyError, ValueError) as error:
        raise ValueError(
            f"{path} is a saved comparison that has been changed ({error}): export it again, or "
            "give the results that it came from"
        ) from None


def _is_header(row: Sequence[str]) -> bool:
    return "held_by" in map(spreadsheet.column_key, row)
