"""Read back the table that the Compare view exports."""

import io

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
_FIGURES = [
    "speedup", "a_best_on_b", "b_best_on_a", "shared_configs", "changed_kernels",
    *(f"{side}_{name}" for side in "ab" for name in ("us", "gflops", "configs")),
]  # fmt: skip


def read_comparison(path: PathLike) -> pd.DataFrame | None:
    """What `analysis.compare` returned, or None if the file is of another kind."""
    text = read_text(path)
    if not (header := spreadsheet.find_header(text, lambda row: "held_by" in row)):
        return None
    try:
        table = pd.read_csv(
            io.StringIO(text), sep=header.delimiter, skiprows=header.row.line - 1,
            dtype=dict.fromkeys(_TEXTS, str), keep_default_na=False, na_values=[""],
        ).dropna(how="all")  # fmt: skip
        texts = table[_TEXTS].fillna("").map(spreadsheet.unescape_formula)
        table = table.assign(**texts, **table[_FIGURES].apply(pd.to_numeric))
        return table.dropna(subset=[*PROBLEM_FIELDS, "tie"]).astype({"tie": bool})
    except (KeyError, ValueError) as error:
        raise ValueError(
            f"{path} is a saved comparison that has been changed ({error}): export it again, or "
            "give the results that it came from"
        ) from None
