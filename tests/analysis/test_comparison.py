import json

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import compare, launch_times
from mali_gemm_lab.plots.comparison import comparison_summary, coverage
from tests.analysis.made_up import PROBLEM, row

ONE, TWO, FOUR = (f"native(m0={m0},n0=4)" for m0 in (3, 2, 4))
ONLY_A, ONLY_B = lab.Problem(1, 2, 3), lab.Problem(100, 200, 50, dtype="f16")
A = [row(ONE, 40, acl_choice=True), row(TWO, 20), row(FOUR, 5), row(ONE, 7, ONLY_A)]
B = [
    item | {"device": "Other"}
    for item in (
        row(ONE, 4, ONLY_B),
        row(ONE, 10, acl_choice=True),
        row(TWO, 30),
        row(FOUR, status="wrong"),
    )
]


@pytest.mark.parametrize(("by", "a_us"), [("shared", 20), ("best", 5), ("acl", 40)])
def test_each_way_takes_its_own_times(by, a_us):
    first = compare(A, B, by).iloc[0]
    assert (first.a_us, first.b_us, first.speedup, first.tie) == (a_us, 10, a_us / 10, False)
    assert (first.a_best_on_b, first.b_best_on_a) == (3, 2)


def test_what_only_one_side_has_is_listed_and_counted():
    table = compare(A, B)
    assert table["held_by"].tolist() == ["both", "a", "b"]
    assert table["reason"].tolist() == ["", "only A has this shape", "only B has this shape"]
    assert coverage(table) == [
        "Shapes: 1 in common, 1 only in A, 1 only in B.",
        "Configs timed on the common shapes: 2 in common, 1 only in A, 0 only in B.",
    ]


@pytest.mark.parametrize("column", ["device", "driver", "protocol"])
def test_a_side_with_two_setups_is_refused(column):
    with pytest.raises(ValueError, match="A mixes 2 setups"):
        compare([*A, row(ONE, 1, **{column: "2"})], B)


def test_only_the_newest_source_counts_and_a_changed_one_is_reported():
    newer = row(TWO, 30.1, kernel_hash="new", measured_at="2026-01-01T00:00:00+00:00")
    first = compare([newer, *A], B, "shared").iloc[0]
    assert (first.a_us, first.tie, first.changed_kernels) == (30.1, True, 1)


@pytest.mark.parametrize(
    ("b", "by", "reason"),
    [
        (row("native(m0=8,n0=4)", 1), "shared", "no config was timed on both"),
        (row(ONE, status="crashed"), "best", "no config ran on B"),
        (row(ONE, 1), "acl", "ACL's choice has no time on B"),
    ],
)
def test_a_missing_ratio_has_its_reason(b, by, reason):
    table = compare(A, [b], by)
    assert table["reason"][0] == reason
    assert "nothing to compare" in comparison_summary(table)[0]


@pytest.mark.parametrize(("constant", "share"), [(True, 0.25), (False, 0.1)])
def test_one_off_launches_have_no_share(constant, share):
    times = {"gemmlowp_matrix_b_reduction": 6, "gemmlowp_matrix_a_reduction_dot8": 1, "mm": 3}
    launches = launch_times(
        [row(ONE, 4, PROBLEM, launches=json.dumps(times), rhs_constant=constant)]
    )
    assert launches["stage"].tolist() == ["column sums", "row sums, dot8", "multiply"]
    assert launches["once"].tolist() == [constant, False, False]
    assert launches["share"][1] == share


@pytest.mark.parametrize(
    ("cells", "changed"),
    [
        ({"kernel_hash": "abc-2"}, 1),
        ({"kernel_hash": "abc-2", "device": "Another CPU"}, 0),
        ({"kernel_hash": "new-1", "device": "Another CPU"}, 1),
    ],
)
def test_another_plan_is_a_changed_kernel_only_on_the_same_device(cells, changed):
    found = compare([row(ONE, 10, kernel_hash="abc-1")], [row(ONE, 20, **cells)])
    assert list(found["changed_kernels"]) == [changed]
