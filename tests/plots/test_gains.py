import pandas as pd
import pytest
from matplotlib.figure import Figure

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from tests.analysis.made_up import row


def frame(sizes=(233, 234), name=None):
    rows = []
    for m in sizes:
        problem = lab.Problem(m, 64, 128, name=name)
        choice = lab.decide(problem, "g610").config
        rows += [
            row(choice, 100, problem, acl_choice=True, target="g610"),
            row("native(m0=4)", 50, problem, target="g610"),
            row("theirs(m0=1)", 25, problem, target="g610"),
        ]
    return results_frame(rows)


def drawn(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def test_thresholds_draw_the_border_and_three_figures():
    speed, ratio = lab.plots.thresholds(frame((64, 233, 234)), axes=Figure().subplots(2))
    assert [line.get_xdata()[0] for line in drawn(speed, "border")] == [1.5]
    assert drawn(speed, "best")[0].get_ydata()[0] == pytest.approx(2 * 64 * 64 * 128 / 25e3)
    assert drawn(ratio, "best_acl")[0].get_bbox().y1 == 2
    assert drawn(ratio, "best")[0].get_bbox().y1 == 4
    assert "Toy CPU" in speed.get_title()
    assert "Not a Mali" in drawn(speed, "warning")[0].get_text()
    with pytest.raises(ValueError, match="also differ in m"):
        lab.plots.thresholds(frame(), along="n")


def test_the_roofs_meet_at_the_ridge():
    ax = lab.plots.roofline(frame((64,)), 100, 20, ax=Figure().subplots())
    assert drawn(ax, "memory")[0].get_xydata()[-1].tolist() == [5, 100]
    assert drawn(ax, "peak")[0].get_xydata()[0].tolist() == [5, 100]
    assert drawn(ax, "best")[0].get_xdata()[0] == 2 * 64 * 64 * 128 / (4 * (2 * 64 * 128 + 64**2))


def test_bars_hold_the_whole_model_however_long_and_names_stay_text():
    figure = Figure(layout="constrained")
    ax = lab.plots.layer_times(frame(range(2, 32), name=r"$\nope$"), ax=figure.subplots())
    figure.draw_without_rendering()
    for gid, us in {"heuristic": 3000, "best_acl": 1500, "best": 750}.items():
        assert sum(bar.get_width() for bar in drawn(ax, gid)) == us
    assert ax.get_yticklabels()[-1].get_text() == "9 other layers"


def test_several_devices_are_refused():
    with pytest.raises(ValueError, match="several devices"):
        lab.plots.layer_times(pd.concat([frame(), frame().assign(device="Other")]))
