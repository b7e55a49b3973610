import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import layer_gains, model_totals, results_frame
from tests.analysis.made_up import row


def layer(m, choice_us, rival_us, theirs_us=None, **cells):
    problem, status = lab.Problem(m, 8, 8), "ok" if choice_us else "refused"
    rows = [
        row("native(m0=2)", choice_us, problem, status, acl_choice=True, **cells),
        row("native(m0=4)", rival_us, problem, **cells),
    ]
    return rows + ([row("theirs(m0=1)", theirs_us, problem, **cells)] if theirs_us else [])


def gains(*layers):
    return layer_gains(results_frame(r for rows in layers for r in rows))


def test_totals_count_repeats_and_leave_out_layers_with_no_time():
    layers = gains(layer(1, 100, 50, 25, count=3), layer(2, 100, 200), layer(3, None, 7, count=2))
    [totals] = model_totals(layers).itertuples()
    assert (totals.heuristic_us, totals.best_acl_us, totals.best_us) == (400, 250, 175)
    assert (totals.timed_layers, totals.layers, totals.acl_speedup) == (4, 6, 1.6)
    assert layers["share"].tolist()[:2] == [0.75, 0.25]


@pytest.mark.parametrize(
    ("rival_us", "theirs_us", "expected"),
    [(99.5, None, (100, 100)), (99.5, 99, (100, 100)), (99.5, 50, (100, 50))],
)
def test_a_tie_is_no_gain_for_either_best(rival_us, theirs_us, expected):
    layers = gains(layer(1, 100, rival_us, theirs_us))
    [totals] = model_totals(layers).itertuples()
    assert (totals.best_acl_us, totals.best_us) == expected
    assert layers["best_acl_config"].tolist() == ["native(m0=2)"]
    assert layers["worth"].tolist() == [expected[1] < 100]


def test_the_layers_worth_the_effort_give_most_of_the_saving_and_matter():
    savings = gains(layer(1, 100, 90), layer(2, 100, 40), layer(3, 100, 70))
    assert savings["worth"].tolist() == [False, True, True]
    assert not gains(layer(1, 10, 1), layer(2, 1000, 2000))["worth"].any()


def test_devices_are_never_pooled():
    layers = gains(layer(1, 10, 5), layer(1, 9000, 3000, device="Other"))
    assert model_totals(layers)["speedup"].tolist() == [2, 3]
    assert layers["worth"].all()


def test_a_model_with_no_time_has_no_total():
    assert model_totals(gains(layer(1, None, 5)))["heuristic_us"].isna().all()
