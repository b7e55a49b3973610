import json
import math
import random
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.formats.mlgo.reader import parse_mlgo
from tests.analysis.made_up import row

MALI = "Mali-G76 r0p0"
A, B = lab.Problem(196, 384, 64, name="a"), lab.Problem(784, 192, 32, name="b")
RIVAL = lab.config("reshaped_only_rhs", m0=3, n0=8, k0=8)
OTHER = lab.config("reshaped_only_rhs", m0=5, n0=8, k0=8)
OWN = lab.config("lab_direct")


def choice(problem, target="g76", release="24.04"):
    return lab.decide(problem, target, release).config


def timed(problem, config, us, spread=1.02, **cells):
    ends = {"time_p20_us": us / spread**0.5, "time_p80_us": us * spread**0.5, "samples": 20}
    return row(config or choice(problem), us, problem, **{"device": MALI} | ends | cells)


def file_of(frame):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return parse_mlgo(lab.formats.mlgo_text(lab.learn(frame)))


@pytest.mark.parametrize(
    ("acl_us", "rival_us", "spread", "outcome", "after_us", "advice"),
    [
        (100, 50, 1.02, "faster", 50, "make the files"),
        (100, 99, 1.02, "same", 100, "keep ACL's rules"),
        (100, 200, 1.02, "same", 100, "keep ACL's rules"),
        (100, 84, 1.6, "noisy", 100, "quieten"),
        (7852, 729, 14, "noisy", 7852, "quieten"),
        (100, None, 1.02, "not_searched", 100, "search longer. A budget of about"),
    ],
)
def test_outcomes(acl_us, rival_us, spread, outcome, after_us, advice):
    rows = [timed(A, None, acl_us, spread, count=3)]
    rows += [timed(A, RIVAL, rival_us, spread, count=3)] if rival_us else []
    gain = lab.gain(results_frame(rows))
    assert gain.layers.outcome.tolist() == [outcome]
    assert (gain.before_us, gain.after_us) == (3 * acl_us, 3 * after_us)
    assert gain.interval[0] <= gain.speedup == acl_us / after_us <= gain.interval[1]
    assert f"Advice: {advice}" in str(gain)
    assert ("times are noisy" in str(gain)) == (spread > 1.5)


def test_a_final_decides_where_the_spreads_overlap():
    def after_a_final(bounds):
        cells = {"speedups": json.dumps({str(choice(A)): bounds}), "stopped_by": "final"}
        rows = [timed(A, None, 110, 1.4, stopped_by="final"), timed(A, RIVAL, 100, 1.4, **cells)]
        return lab.gain(results_frame(rows))

    assert after_a_final([1.08, 1.13]).interval == pytest.approx((1.08, 1.13))
    assert after_a_final([1.08, 1.13]).speedup == pytest.approx(1.1)
    assert after_a_final([0.9, 1.3]).speedup == 1


def test_the_headline_is_what_the_file_delivers_and_the_details_say_why():
    frame = results_frame([
        timed(A, None, 100), timed(A, RIVAL, 80), timed(A, OWN, 10),
        timed(B, None, 100), timed(B, replace(RIVAL, lws=(8, 8, 1)), 50), timed(B, RIVAL, 120),
    ])  # fmt: skip
    gain = lab.gain(frame, heuristic=file_of(frame))
    assert (gain.before_us, gain.after_us, lab.gain(frame).after_us) == (200, 180, 60)
    assert gain.layers.outcome.tolist() == ["faster", "same"]
    assert "(1.11x, between" in str(gain)
    assert "Advice: ship" in str(gain)
    bests, first, second = gain.details
    assert "130 µs in f32 (1.54x)" in bests
    assert "60.0 µs in f32 (3.33x)" in bests
    assert "70.0 µs in f32 on a" in first + second
    assert "no kernel like lab_direct" in gain.layers.not_carried[0]
    assert "local size" in gain.layers.not_carried[1]


def test_a_tuner_file_adds_its_local_sizes(tmp_path):
    resized = replace(choice(A), lws=(8, 8, 1))
    frame = results_frame([timed(A, None, 100), timed(A, resized, 50)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        lab.formats.write_tuner(frame, tmp_path / "sizes.csv", compute_units=4)
    gain = lab.gain(frame, tuner=lab.formats.read_tuner(tmp_path / "sizes.csv"))
    assert (gain.speedup, gain.layers.after_config[0]) == (2, str(resized))
    assert lab.gain(frame, heuristic=file_of(frame)).speedup == 1


def test_a_file_from_other_results_can_be_slower_or_unmeasured():
    file = file_of(
        results_frame(r for p in (A, B) for r in (timed(p, None, 9), timed(p, RIVAL, 1)))
    )
    frame = results_frame([timed(A, None, 100), timed(A, RIVAL, 200), timed(B, None, 100)])
    gain = lab.gain(frame, heuristic=file)
    assert gain.layers.outcome.tolist() == ["slower", "not_measured"]
    assert (gain.before_us, gain.after_us) == (100, 200)
    assert "1 of the 2 layers" in str(gain)
    assert "whose choice is slower on a. Make the files again" in str(gain)
    assert "Advice: do not rely" in str(lab.gain(frame[frame.name == "b"], heuristic=file))


@pytest.mark.parametrize("status", ["wrong", "crashed", "build_failed"])
def test_a_file_whose_choice_fails_in_one_type_is_never_to_be_shipped(status):
    problems = [A, replace(B, dtype="f16")]
    rows = [timed(p, config, us) for p in problems for config, us in [(None, 9), (RIVAL, 1)]]
    file = file_of(results_frame(rows))
    rows[-1] = row(RIVAL, None, problems[1], status, device=MALI)
    said = str(lab.gain(results_frame(rows), heuristic=file))
    assert "ship" not in said
    assert said.count(f"whose choice fails ({status}) on b") == 2


@pytest.mark.parametrize("samples", [3, 5, 10])
def test_the_luckiest_of_many_equals_is_no_gain_without_a_final(samples):
    rng = np.random.default_rng(0)
    rivals = lab.space("reshaped_only_rhs", m0=range(1, 9), n0=[2, 4, 8, 16], k0=[2, 4, 8])

    def drawn(problem, config):
        low, us, high = np.percentile(100 * np.exp(rng.normal(0, 0.06, samples)), [20, 50, 80])
        return timed(problem, config, us, time_p20_us=low, time_p80_us=high, samples=samples)

    problems = [lab.Problem(100 + 20 * i, 384, 64) for i in range(12)]
    before, after = (
        results_frame(drawn(p, c) for p in problems for c in [None, *rivals]) for _ in range(2)
    )
    assert lab.gain(before).speedup == 1
    assert set(lab.analysis.changes(before, after).outcome) <= {"same", "noisy"}


def test_a_row_without_a_spread_is_not_free_of_noise():
    def outcome(us):
        rows = results_frame([timed(A, None, 100), timed(A, RIVAL, us)])
        return lab.gain(rows.assign(time_p20_us=np.nan, time_p80_us=np.nan)).layers.outcome[0]

    assert (outcome(97), outcome(80)) == ("same", "faster")


def test_a_stopped_run_names_the_whole_model(tmp_path):
    rows = [
        timed(A, config, us, count=60, model_layers=98) for config, us in [(None, 9), (RIVAL, 3)]
    ]
    lab.formats.write_results(results_frame(rows), tmp_path / "part.csv")
    frame = lab.results(tmp_path / "part.csv")
    assert "60 of the 98 layers" in str(lab.gain(frame))
    assert "38 layers were not measured" in lab.plots.report_html(frame)
    assert "search longer" in str(lab.gain(frame))


def test_types_are_never_added_up():
    half = replace(A, dtype="f16")
    frame = results_frame(
        [timed(A, None, 100), timed(A, RIVAL, 50), timed(half, None, 30), timed(half, RIVAL, 10)]
    )
    gain = lab.gain(frame)
    assert {name: one.speedup for name, one in gain.by_dtype.items()} == {"f32": 2, "f16": 3}
    assert str(gain).count("Advice") == 2
    legend = [text.get_text() for text in lab.plots.layer_times(frame).get_legend().get_texts()]
    assert legend[0] == "ACL's choice: 100 µs in f32, 30.0 µs in f16"
    with pytest.raises(ValueError, match="by_dtype"):
        gain.speedup  # noqa: B018


def test_no_gain_is_promised_from_another_device():
    frame = results_frame([timed(A, None, 100), timed(A, RIVAL, 50)]).assign(device="Toy CPU")
    said = str(lab.gain(frame, heuristic=file_of(frame)))
    assert "ship" not in said
    assert "say nothing about a Mali-G76" in said


def test_without_a_time_for_acls_choice_there_is_no_total():
    gain = lab.gain(results_frame([timed(A, RIVAL, 50)]))
    assert math.isnan(gain.speedup)
    assert str(gain).startswith("No gain can be stated")


@pytest.mark.parametrize(
    ("cells", "cause"),
    [({"throttled": True}, "heat"), ({"governor": "simple_ondemand"}, "governor"), ({}, "busy")],
)
def test_noise_is_blamed_on_its_likely_cause(cells, cause):
    rows = [timed(A, config, 100, 2.5, **cells) for config in (None, RIVAL)]
    assert "2.5 times" in str(gain := lab.gain(results_frame(rows)))
    assert cause in str(gain)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.iloc[:0], "no rows"),
        (lambda frame: frame.assign(target=""), "no target"),
        (lambda frame: frame.assign(count=0), "count"),
        (lambda frame: pd.concat([frame, frame.assign(driver="2")]), "several drivers"),
    ],
)
def test_errors_name_the_cause(change, message):
    with pytest.raises(ValueError, match=message):
        lab.gain(change(results_frame([timed(A, None, 100)])))


KINDS = [
    {}, {"bias": True}, {"rhs_constant": False}, {"dtype": "f16"}, {"dtype": "u8"}, {"dtype": "s8"},
]  # fmt: skip
SIZES = [(196, 384, 64), (200, 384, 64), (1, 1000, 1280), (3136, 24, 96)]
FLOAT_RIVALS = [
    RIVAL, OTHER, replace(RIVAL, h0=16), replace(RIVAL, rhs_image=True),
    lab.config("reshaped", m0=4, n0=4, k0=4, v0=2, h0=2), lab.config("native", m0=4, n0=4, k0=4),
]  # fmt: skip
LOWP_RIVALS = [
    lab.config(family, m0=m0, n0=4, k0=8)
    for family in ("lowp_native", "lowp_reshaped_only_rhs")
    for m0 in (2, 3)
]


@settings(max_examples=40)
@given(
    st.sampled_from([("g76", "24.04"), ("g610", "24.04"), ("g715", "24.04"), ("g76", "21.02")]),
    st.lists(st.tuples(st.sampled_from(SIZES), st.sampled_from(KINDS)), min_size=1, max_size=6),
    st.integers(0, 2**16),
)
@example(("g715", "24.04"), [(size, {"rhs_constant": False}) for size in SIZES], 2)
@example(("g715", "24.04"), [(SIZES[0], {"dtype": "s8"}), (SIZES[0], {"dtype": "u8"})], 176)
@example(("g76", "21.02"), [(SIZES[0], {"dtype": "u8"}), (SIZES[1], {"dtype": "s8"})], 861)
def test_a_file_never_makes_a_measured_layer_slower(rules, layers, seed):
    target, release = rules
    rows, cells = [], {"target": target, "release": release}
    for problem in dict.fromkeys(lab.Problem(*sizes, **kind) for sizes, kind in layers):
        own = choice(problem, target, release)
        rivals = LOWP_RIVALS if problem.quantized else FLOAT_RIVALS
        rows.append(timed(problem, own, 100, **cells))
        for config in {replace(c, lws=own.lws) for c in rivals} - {own}:
            rng = random.Random(f"{seed}{problem}{config}")
            if rng.random() < 0.8:
                us, spread = rng.choice([30, 70, 100, 150]), rng.choice([1.02, 1.02, 2])
                rows.append(timed(problem, config, us, spread, **cells))
    frame = results_frame(rows)
    table = lab.gain(frame, heuristic=file_of(frame)).layers
    assert set(table.outcome) <= {"faster", "same", "not_searched"}, table.T
