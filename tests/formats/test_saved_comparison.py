import pandas as pd
import pytest

from mali_gemm_lab import analysis
from mali_gemm_lab.formats.saved_comparison import read_comparison
from tests.analysis.made_up import row

TABLE = analysis.compare(*(analysis.results_frame([row("native()", us)]) for us in (25, 10)))


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(index=False, sep=";", decimal=","),
        TABLE.rename(columns=lambda name: f" {name.upper()} ").to_csv(index=False),
        TABLE.to_csv(index=False).replace(",", ", "),
    ],
    ids=["decimal commas", "other titles", "spaces"],
)
def test_a_comparison_as_a_spreadsheet_saves_it(text, tmp_path):
    (path := tmp_path / "compare.csv").write_text(text)
    pd.testing.assert_frame_equal(read_comparison(path), TABLE, check_dtype=False)


def test_a_translated_flag_is_not_taken_for_true(tmp_path):
    TABLE.assign(tie="FALSCH").to_csv(path := tmp_path / "compare.csv", index=False)
    with pytest.raises(ValueError, match="'FALSCH' is not a flag"):
        read_comparison(path)
