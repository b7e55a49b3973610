import re
from pathlib import Path

import pytest

from mali_gemm_lab import Problem
from mali_gemm_lab.heuristics import decide
from mali_gemm_lab.heuristics.trees.nodes import COMPARISONS

MANUAL = Path(__file__).parents[2] / "docs"
PLAIN = Problem(64, 64, 64)
CHANGING = Problem(64, 64, 64, rhs_constant=False)
MATMUL = Problem(64, 64, 64, op="matmul")


def text_of(*arguments, **keywords):
    return " ".join(str(decide(*arguments, **keywords)).split())


def test_the_manual_shows_a_real_explanation():
    page = (MANUAL / "how-to" / "see-what-acl-chooses.md").read_text("utf-8")
    assert str(decide(Problem(3136, 24, 40000), "Mali-G76 r0p0")) in page


def test_each_test_is_shown_with_its_values():
    text = text_of(Problem(196, 256, 2304, dtype="f16"), "g76")
    assert "workload <= 691.6 no workload = m * n * b / 20 = 2508.8" in text
    assert "leaf bifrost_g76_f16/2: m0=5 n0=2 k0=8" in text


def test_a_table_row_is_shown_with_its_distance():
    text = text_of(Problem(269, 396, 2116, dtype="f16"), "g610")
    assert "squared_best: m=272 n=400 k=2116 b=1, distance 5" in text


def test_given_facts_are_told_from_assumed_ones():
    text = text_of(Problem(3136, 512, 1024), "g76", image2d=0)
    assert "Given: image2d=0 Assumed: dot8=1 pitch_align=64" in text
    assert "image: not usable image2d == 1 no image2d = 0" in text


def test_the_printed_numbers_justify_each_outcome(golden):
    """The golden rows sit next to thresholds, where too few digits would hide the reason."""
    row = re.compile(r"^  \w+ ([<>=!]+) ([\d.-]+) +(yes|no) .* = ([\d.e+-]+)$", re.MULTILINE)
    checked = 0
    for inputs, _ in golden("reshaped_only_rhs")[::17]:
        if inputs["dtype"] in ("f32", "f16"):
            problem = Problem(*(inputs[name] for name in "mnkb"), dtype=inputs["dtype"])
            text = str(decide(problem, inputs["target"], inputs["release"]))
            for op, threshold, outcome, value in row.findall(text):
                assert COMPARISONS[op](float(value), float(threshold)) == (outcome == "yes"), text
                checked += 1
    assert checked > 5000


@pytest.mark.parametrize(
    ("problem", "target", "keywords", "quirk"),
    [
        (PLAIN, "Mali-G725", {}, "Name matched by substring: .*Mali-G725 for a G72"),
        (PLAIN, "g710", {"release": 21.02}, "Name matched by substring: .*G710 for a G71"),
        (PLAIN, "Mali-G925", {}, "Unknown name: .*generic Valhall"),
        (CHANGING, "g76", {}, "Native left at 1 x 1 x 1"),
        (PLAIN, "g76", {"rhs_values_constant": False}, "Forced native"),
        (Problem(100, 64, 65536), "g715", {}, "Image without a check: .*width = 262144"),
        (Problem(100, 64, 64), "g715", {"image2d": 0}, "Image without a check: .*image2d = 0"),
        (Problem(100, 64, 64), "g615", {"mmul": 0}, "MMUL by target: .*this device lacks it"),
        (MATMUL, "g715", {}, "MMUL by target"),
        (Problem(100, 64, 64), "g720", {}, "No MMUL"),
        (Problem(64, 64, 63, op="matmul"), "g715", {}, "MMUL blocks without MMUL"),
        (MATMUL, "g76", {}, "G710 tables"),
        (PLAIN, "g78ae", {}, "Relatives share no tuning: .*G78"),
        (Problem(64, 256, 256, dtype="f16"), "g52", {"release": 21.02}, "G52 rules unused"),
        (Problem(2**18, 2**18, 1024), "g76", {}, "Overflow: tiles_4x4 is 0, not 4294967296"),
        (Problem(8, 2**16, 2**16 + 4, op="matmul"), "g610", {}, "Overflow: .*count of 262144"),
        (Problem(1, 1001, 8, rhs_constant=False), "g76", {"release": 21.02}, "Generic v1 kernel"),
        (Problem(1, 2500, 64), "g71", {}, "Odd threshold: .*2548.*2048"),
        (Problem(512, 512, 512), "g52", {}, "Dead branch: .*r_mnk"),
    ],
)
def test_a_quirk_that_bit_is_reported_and_is_in_the_manual(problem, target, keywords, quirk):
    decision = decide(problem, target, **keywords)
    [found] = [text for text in decision.quirks if re.match(quirk, text)]
    assert found in " ".join(str(decision).split())
    assert f"| {found.split(':')[0]} |" in (MANUAL / "reference/heuristics.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("problem", "target", "keywords"),
    [
        (PLAIN, "Mali-G76 r0p0", {}),
        (PLAIN, "Mali-T860", {}),
        (PLAIN, "valhall", {}),
        (PLAIN, "g510", {}),  # in f32 the G710 has the same trees
        (MATMUL, "g610", {}),
        (Problem(100, 64, 64), "g715", {"mmul": 1}),
        (Problem(1, 2048, 64), "g71", {}),
        (Problem(3136, 512, 40000), "g76", {}),  # the image is too large, but that is checked
    ],
)
def test_a_quirk_that_did_not_bite_is_not_reported(problem, target, keywords):
    assert decide(problem, target, **keywords).quirks == ()
