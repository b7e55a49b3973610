import numpy as np
import pytest

from mali_gemm_lab.core.verdict import FEWEST_PAIRS, paired_interval, verdict
from mali_gemm_lab.measuring.final_rule import LOOKS, FinalRule


def simulated_final(rng, speedup, noise):
    """Heavy-tailed noise on a drifting machine, with as many rounds as the rule asks for."""
    rule, turns = FinalRule(None, patience_s=1), ([], [])
    while not rule.is_over(turns, 0):
        drift = 1 + 0.5 * np.sin(len(turns[0]) / 7)
        for times, us in zip(turns, (100, 100 / speedup), strict=True):
            times.append(us * drift * (1 + noise * rng.pareto(1.5)))
    low, high = paired_interval(*turns)
    return str(verdict(low, np.median(turns[0]) / np.median(turns[1]), high, 1.1))


@pytest.mark.parametrize("noise", [0.02, 0.3, 3])
def test_equals_are_told_apart_at_most_once_in_a_hundred(noise):
    rng = np.random.default_rng(0)
    found = [simulated_final(rng, 1, noise) for _ in range(300)]
    assert found.count("faster") + found.count("slower") <= 3


def test_a_tenth_is_found_through_drift_and_outliers():
    rng = np.random.default_rng(0)
    assert [simulated_final(rng, 1.1, 0.03) for _ in range(100)].count("faster") >= 95


def test_ten_pairs_are_bounded_by_their_extremes():
    assert FEWEST_PAIRS == 10  # ten wins in a row have a chance of 1 in 1,024
    assert paired_interval([11, *[12] * 8, 15], [10] * 10) == (1.1, 1.5)


@pytest.mark.parametrize("plans", [2, 3, 5])
def test_every_plan_takes_every_place_equally_often(plans):
    orders = np.array([FinalRule.order(plans, number) for number in range(2 * plans)])
    assert (np.sort(orders, axis=0) == np.repeat(np.arange(plans), 2)[:, None]).all()


def test_an_open_final_goes_on_until_its_patience_ends():
    open_turns = ([1, 2] * 5, [2, 1] * 5)
    assert not FinalRule(None, 2).is_over(open_turns, 1.9)
    assert FinalRule(None, 2).is_over(open_turns, 2)
    assert FinalRule(None, 2).is_over([times * (LOOKS[-1] // 10) for times in open_turns], 0)
