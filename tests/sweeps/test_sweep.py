import json

import pandas as pd
import pytest

import mali_gemm_lab as lab

CONFIG = lab.config("reshaped_only_rhs", m0=4, n0=4, k0=4)


@pytest.fixture(scope="module")
def frame():
    problems = [
        lab.Problem(33, 20, 17, name="first"),
        lab.Problem(33, 20, 17, name="again"),
        lab.Problem(9, 8, 7, 3, rhs_constant=False),
    ]
    configs = lab.space("reshaped_only_rhs", m0=4, n0=[4, 5], k0=4)
    return lab.sweep(problems, configs, target="Mali-G76 r0p0")


def test_each_distinct_problem_gets_every_config_and_acls_choice(frame):
    assert list(frame["count"]) == [2, 2, 2, 1, 1, 1]
    assert list(frame.name[:3]) == ["first"] * 3
    assert list(frame.acl_choice) == [False, False, True] * 2
    assert frame.config[2] == str(lab.decide(lab.Problem(33, 20, 17), "g76").config)
    assert set(frame.target) == {"g76"}
    assert set(frame.device) == {lab.device().name}


def test_only_checked_rows_have_times(frame):
    assert list(frame.status) == ["ok", "refused", "ok"] * 2
    assert "n0=5" in frame.reason[1]
    assert list(frame.time_us.notna()) == list(frame.status == "ok")
    row = frame.iloc[0]
    assert 0 < row.time_p20_us <= row.time_us <= row.time_p80_us
    assert row.gflops == pytest.approx(2 * 33 * 20 * 17 / row.time_us / 1e3)


def test_the_reshape_is_a_one_off_cost_only_for_a_constant_operand(frame):
    constant, varying = (json.loads(frame.launches[i]) for i in (0, 3))
    assert frame.prepare_us[0] == pytest.approx(constant["reshape_rhs"], abs=1e-3)
    assert frame.time_us[0] == pytest.approx(constant["gemm_mm_reshaped_only_rhs"], abs=1e-3)
    assert frame.prepare_us[3] == 0
    assert frame.time_us[3] > max(varying.values())


def test_the_csv_reads_back_equal(frame, tmp_path):
    lab.formats.write_results(frame, tmp_path / "sweep.csv")
    pd.testing.assert_frame_equal(lab.formats.read_results(tmp_path / "sweep.csv"), frame)


def test_acls_choice_among_the_configs_is_one_row():
    problem = lab.Problem(33, 20, 17)
    frame = lab.sweep(problem, lab.decide(problem, "g76").config, target="g76", samples=4)
    assert (list(frame.acl_choice), list(frame.samples)) == ([True], [4])


def test_no_target_is_assumed_for_a_device_that_is_no_mali():
    if lab.device().info.is_mali:
        pytest.skip("the default device is a Mali")
    frame = lab.sweep(lab.Problem(8, 8, 8), CONFIG)
    assert (list(frame.target), list(frame.acl_choice)) == ([""], [False])


@pytest.mark.parametrize(
    ("problems", "keywords", "message"),
    [
        ("mobilenet_v2", {}, r"lab\.workload"),
        ([], {}, "no problems"),
        (lab.Problem(1, 1, 1), {"samples": 0}, "samples=0"),
        (lab.Problem(1, 1, 1), {"target": "g999"}, "g999"),
    ],
)
def test_mistakes_are_named(problems, keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.sweep(problems, CONFIG, **keywords)
