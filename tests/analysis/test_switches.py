import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.analysis.switches import switches
from mali_gemm_lab.plots.summaries import of_switch
from tests.analysis.made_up import row

SIZES = [16, 64, 233, 234, 400, 624]
NOISY = 101  # a time whose samples lie far apart
SHAPES = [lab.Problem(m, 64, 128) for m in SIZES]
FIRST, SECOND = (lab.decide(SHAPES[at], "g610").config for at in (2, 3))


@pytest.mark.parametrize(
    ("second_us", "verdict"),
    [
        ([200, 200, 200, 50, 50, 50], "That suits the measured device."),
        ([200, 50, 50, 50, 50, 50], "Here it should switch between M=16 and 64."),
        ([200, 200, 200, 200, 200, 50], "Here it should switch between M=400 and 624."),
        ([50] * 6, "the new config is already faster at M=16."),
        ([200] * 6, "the old config is still faster at M=624."),
        ([100] * 6, "equally fast on both sides, so that threshold hardly matters"),
        ([100, 100, 100, 50, 50, 50], "That suits the measured device."),
        ([NOISY] * 6, "The times are too noisy to tell which is faster."),
        (
            [NOISY] * 3 + [50] * 3,
            "new config is faster at M=234, 400 and 624; below the threshold it is too noisy",
        ),
        ([200] + [NOISY] * 5, "old config is faster at M=16; above the threshold it is too noisy"),
        ([100] + [NOISY] * 5, "equally fast at M=16; above the threshold it is too noisy"),
        ([None] * 5 + [50], "at M=624; below the threshold the two have not both been timed."),
        ([None] * 6, "have not been timed on the same shape yet."),
        ([50, 100, 100, 100, 100, 200], "old config is faster at M=624, and the new at M=16."),
    ],
)
def test_where_a_rule_switches_and_where_it_should(second_us, verdict):
    rows = [
        row(config, us, problem, target="g610", **({"time_p80_us": 300} if us == NOISY else {}))
        for problem, second in zip(SHAPES, second_us, strict=True)
        for config, us in ((FIRST, 100), (SECOND, second))
        if us
    ]
    [switch] = [s for s in switches(lab.gain(results_frame(rows)), "m") if s.size == 233]
    assert of_switch(switch, "m").startswith("ACL switches configs above M=233.")
    assert verdict in of_switch(switch, "m")
