import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import problem_of, results_frame
from mali_gemm_lab.analysis.schema import ACL_PARAMETERS
from mali_gemm_lab.families import all_families
from tests.analysis.made_up import row


def test_derives_gflops_and_parameters_with_their_defaults():
    batched = lab.Problem(100, 200, 50, 3)
    frame = results_frame([row("reshaped(m0=4,lws=8x4x1)", 2000, batched), row("native(n0=4)", 1)])

    first, second = frame.to_dict("records")
    assert first["gflops"] == 3.0
    assert [first[key] for key in ("family", "m0", "n0", "lws")] == ["reshaped", 4, 2, "8x4x1"]
    assert first["rhs_transpose"] is True
    assert (second["m0"], second["lws"], second["name"]) == (1, "", "")
    assert frame["h0"].isna().tolist() == [False, True]


def test_an_empty_frame_has_the_same_columns_and_types():
    full = results_frame([row("native()", 1)])
    pd.testing.assert_frame_equal(results_frame([]), full.iloc[:0])


def test_every_parameter_of_acl_has_a_standing_column():
    families = [family for family in all_families().values() if family.in_acl]
    assert {name for family in families for name in family.declared()} <= set(ACL_PARAMETERS)


def test_an_unknown_family_is_read_from_its_text_and_replaces_no_column():
    frame = results_frame([row("theirs(m0=2,unroll=3,k=7,rhs_image=2)", 1)])
    cells = frame.loc[0, ["family", "m0", "unroll", "k", "config_k", "rhs_image"]].tolist()
    assert cells == ["theirs", 2, 3, 50, 7, 2]


def test_cells_as_a_database_gives_them_make_the_same_frame():
    rows = [row("native()", 1, samples=5, throttled=True), row("native(m0=9)", status="refused")]
    raw = pd.DataFrame(rows, index=[7, 7]).astype({"bias": int, "acl_choice": int})
    raw["throttled"] = [1.0, None]
    pd.testing.assert_frame_equal(results_frame(raw), results_frame(rows))


def test_a_row_leads_back_to_its_problem():
    problem = lab.Problem(1, 2, 3, 4, op="matmul", adj_rhs=True, activation="brelu(a=6)", name="x")
    frame = results_frame([row("matmul_native()", 1, problem)])
    for cells in (frame.iloc[0], next(frame.itertuples()), frame.to_dict("records")[0]):
        assert (problem_of(cells), problem_of(cells).name) == (problem, "x")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("sweep.csv", "read_results"),
        ([{"m": 1}], "no column device"),
        ([row("native()", 1, m=1.5)], "column m"),
        ([row("native()", 1, bias="no")], "column bias"),
    ],
)
def test_bad_rows_are_explained(rows, message):
    with pytest.raises(ValueError, match=message):
        results_frame(rows)
