import math

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from tests.analysis.made_up import PROBLEM, row

CHOICE = row("native(m0=2)", 30, acl_choice=True)
LATER = "2025-06-01T00:00:00.000+00:00"


def regret(*rows, **keywords):
    return lab.regret(results_frame(rows), **keywords)


def test_the_marked_row_is_compared_with_the_best_of_acl_and_of_all():
    others = row("native(m0=4)", 20), row("theirs(m0=1)", 10, kernel_hash="other")
    [found] = regret(CHOICE, *others, row("native(m0=8)", status="wrong")).itertuples()

    assert (found.heuristic_config, found.heuristic_us) == ("native(m0=2)", 30)
    assert (found.best_acl_config, found.best_acl_us) == ("native(m0=4)", 20)
    assert (found.best_config, found.best_us) == ("theirs(m0=1)", 10)
    assert (found.speedup, found.tie, found.reason) == (3, False, "")


@pytest.mark.parametrize(("rival_us", "tie"), [(31, True), (29.5, True), (29, False)])
def test_overlapping_spreads_are_a_tie(rival_us, tie):
    assert regret(CHOICE, row("native(m0=4)", rival_us))["tie"].tolist() == [tie]


@pytest.mark.parametrize("column", ["device", "driver", "protocol"])
def test_setups_are_never_pooled(column):
    assert regret(CHOICE, row("native(m0=4)", 1, **{column: "2"}))["best_us"].tolist() == [30, 1]


def test_the_newest_row_of_a_point_counts_even_if_it_is_slower_and_unmarked():
    [found] = regret(row("native(m0=2)", 50, measured_at=LATER), CHOICE).itertuples()
    assert (found.heuristic_us, found.best_us) == (50, 50)


def test_rows_from_an_older_source_do_not_count():
    new = row("native(m0=4)", 40, kernel_hash="new", measured_at=LATER)
    [found] = regret(new, CHOICE).itertuples()
    assert found.best_us == 40
    assert "not measured" in found.reason


def test_a_new_plan_replaces_its_own_config_and_no_other():
    old, new = (row("native(m0=4)", 1, kernel_hash="abc-1"), row("native(m0=4)", 40))
    new |= {"kernel_hash": "abc-2", "measured_at": LATER}
    [found] = regret(new, old, CHOICE | {"kernel_hash": "abc-3"}).itertuples()
    assert (found.heuristic_us, found.best_us) == (30, 30)


@pytest.mark.parametrize(
    "rules", [{"target": "Mali-G610 r0p0"}, {"target": "g71", "release": "21.02"}]
)
def test_other_rules_are_asked(rules):
    theirs = lab.decide(PROBLEM, **rules).config
    [found] = regret(CHOICE, row(theirs, 60), **rules).itertuples()
    assert (found.heuristic_config, found.speedup) == (str(theirs), 2)


def test_the_frames_target_under_another_name_still_uses_the_marks():
    assert regret(CHOICE, target="Mali-G76 r0p0")["heuristic_config"].tolist() == ["native(m0=2)"]


def test_a_heuristic_replaces_the_marks():
    found = regret(CHOICE, heuristic=lab.heuristics.Heuristic.acl("21.02"))
    assert found["heuristic_config"].tolist() == [str(lab.decide(PROBLEM, "g76", "21.02").config)]


@pytest.mark.parametrize(
    ("first", "reason"),
    [
        (
            row("native()", status="refused", reason="too wide", acl_choice=True),
            "refused: too wide",
        ),
        (row("native()", 9), "not measured"),
        (row("native()", 9, target="", release=""), "no target"),
    ],
)
def test_a_choice_without_a_time_has_a_reason(first, reason):
    rival = row("native(m0=4)", 5, target=first["target"], release=first["release"])
    [found] = regret(first, rival).itertuples()
    assert reason in found.reason
    assert math.isnan(found.speedup)
    assert (found.best_us, found.tie) == (5, False)


def test_nothing_timed_and_no_rows_at_all():
    found = regret(row("native()", status="crashed", acl_choice=True))
    assert found.loc[0, ["best_config", "tie", "reason"]].tolist() == ["", False, "crashed"]
    assert list(regret().columns) == list(found.columns)


def test_joined_sweeps_for_two_targets_need_one_named():
    other = row("native(m0=4)", 15, target="g77", acl_choice=True)
    frame = pd.concat([results_frame([CHOICE]), results_frame([other])])
    with pytest.raises(ValueError, match="g76, g77"):
        lab.regret(frame)
    assert [lab.regret(frame, target)["speedup"][0] for target in ("g76", "g77")] == [2, 1]
