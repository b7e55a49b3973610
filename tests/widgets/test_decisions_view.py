import pandas as pd
from matplotlib import pyplot

import mali_gemm_lab as lab


def test_a_click_moves_the_point_and_explains_it():
    view = lab.widgets.decisions(lab.Problem(196, 384, 256), "g610", versus="g76")
    view.wait()
    figure = view.pane.figure
    x, y = figure.axes[1].transData.transform((10, 3)) / figure.bbox.size

    view.pane.click_fraction(x, 1 - y)
    view.wait()

    assert view.problem == lab.Problem(8, 1024, 256)
    for target in ("g610", "g76"):
        assert f"Choice:  {lab.decide(view.problem, target).config}" in view.details.value


def test_a_convolution_moves_the_point_to_its_product_and_says_why():
    view = lab.widgets.decisions(lab.Conv(56, 56, 64, 64, 3, padding=1), "g610")
    view.wait()
    assert (view.problem.m, view.problem.batch) == (196, 36)
    assert "by Winograd" in view._headline.value

    view.dtype.value = "qasymm8"
    view.wait()
    assert (view.problem.m, view.problem.k) == (3136, 576)
    assert "as a GEMM, because" in view._headline.value

    view.shape.sizes["k"].value = 8
    view.wait()
    assert "convolution" not in view._headline.value


def test_a_redraw_leaves_nothing_of_the_picture_before():
    moved, fresh = (lab.widgets.decisions(lab.Problem(64, 64, k), versus="g76") for k in (8, 2048))
    moved.wait()
    first = moved.pane.png
    moved.shape.sizes["k"].value = 2048

    pd.testing.assert_frame_equal(moved.wait(), fresh.wait())
    assert first != moved.pane.png == fresh.pane.png


def test_other_trees_are_compared_with_acls_and_the_code_gives_the_frame():
    old = lab.heuristics.Heuristic.acl("21.02")
    half = lab.Problem(196, 384, 256, dtype="f16")
    view = lab.widgets.decisions(half, "g610", heuristic=old, versus={"heuristic": None})
    frame, names = view.wait(), {"heuristic": old}

    exec(view.code, names)
    pyplot.close("all")

    pd.testing.assert_frame_equal(names["frame"], frame)
    assert frame.loc[0, "rules"] == "ACL 21.02 rules for valhall"
    assert frame.loc[0, "versus_rules"] == "ACL 24.04 rules for g610"
    assert frame["differs"].any()


def test_rules_with_no_answer_say_why():
    view = lab.widgets.decisions(lab.Problem(8, 8, 8, op="matmul"), release="21.02")

    assert set(view.wait()["family"]) == {""}
    assert "has no MatMul operator" in view.details.value


def test_two_maps_that_differ_only_in_layout_are_not_said_to_agree():
    view = lab.widgets.decisions(lab.Problem(196, 384, 256, dtype="f16"), "g610", versus="g52")
    frame, said = view.wait(), view._headline.value
    layouts = lab.plots.decision_cells(view.problem, "g610", versus="g52", detail="layout")
    only_layout = (layouts["differs"] & ~frame["differs"]).mean()
    assert f"{only_layout:.1%} differ only in how the operands are packed or read" in said
    assert "for a Mali-G610 choose" in said
    assert "for a Mali-G52 choose" in said
