import pytest
from matplotlib.figure import Figure

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.plots import heatmap, heatmap_cells
from tests.analysis.made_up import PROBLEM, row

OTHER = lab.Problem(200, 200, 50)
# 2 MFLOP each, so 1000 µs is 2 GFLOPS.
BLOCKS = [
    row("native(m0=1,n0=4)", 2000, acl_choice=True),
    row("native(m0=1,n0=4,k0=4)", 1000),
    row("native(m0=2,n0=4)", 500),
    row("native(m0=1,n0=16)", status="refused", reason="too wide"),
    row("native(m0=2,n0=16)", status="wrong"),
    row("native(m0=4,n0=4)", 4000),
]


def draw(rows, x="n0", y="m0", **keywords):
    ax = Figure(figsize=(8, 6), layout="constrained").subplots()
    return heatmap(results_frame(rows), x, y, ax=ax, **keywords)


def marked(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def words(ax, gid):
    return " ".join(" ".join(text.get_text() for text in marked(ax, gid)).split())


def test_a_cell_holds_its_fastest_row_or_says_why_not():
    cells = heatmap_cells(results_frame(BLOCKS), "n0", "m0")

    assert (cells.xs, cells.ys) == ([4, 16], [1, 2, 4])
    assert cells.table["state"].tolist() == ["ok", "refused", "ok", "failed", "ok", "unmeasured"]
    assert cells.table["value"].dropna().tolist() == [2, 4, 0.5]
    assert cells.table["reason"][cells.at(1.4, -0.3)] == "too wide"
    assert cells.rows_in(cells.at(0, 0))["time_us"].tolist() == [1000, 2000]
    assert cells.at(1.6, 0) is None


@pytest.mark.parametrize(("value", "best"), [("gflops", 4), ("time_us", 500), ("speedup", 4)])
def test_the_best_cell_is_the_fastest_and_the_brightest(value, best):
    cells = heatmap_cells(results_frame(BLOCKS), "n0", "m0", value)
    assert (cells.best, cells.table["value"][2]) == (2, best)
    [image] = draw(BLOCKS, value=value).images
    assert min(image.to_rgba(best)[:2]) > 0.9


def test_the_choice_is_outlined_and_has_its_own_figure():
    ax = draw(BLOCKS)
    assert [box.get_xy() for box in marked(ax, "choice")] == [(-0.5, -0.5)]
    assert marked(ax, "best")[0].get_xydata().round().tolist() == [[0, 1]]
    assert marked(ax, "choice")[0].get_width() == 0.5
    assert words(ax, "value").startswith("ACL 1.00 other 2.00")
    assert [half.get_facecolor() for half in marked(ax, "half")] == [
        ax.images[0].to_rgba(value) for value in (1, 2)
    ]
    assert "native(m0=1,n0=4,k0=1) 1.00 GFLOPS, 25% of" in words(ax, "caption")
    assert marked(ax, "refused")[0].get_hatch() != marked(ax, "failed")[0].get_hatch()


def test_an_emulated_choice_is_flagged_though_its_cell_shows_another_row():
    ax = draw([BLOCKS[0] | {"emulated": "image"}, *BLOCKS[1:]])
    assert "speed*" in words(ax, "caption")
    assert words(ax, "value").startswith("ACL 1.00* other 2.00 ")


@pytest.mark.parametrize(
    ("rows", "shown"),
    [
        ([BLOCKS[0], BLOCKS[2]], "1.00 4.00"),
        ([BLOCKS[0], row("native(m0=1,n0=4,k0=4)", 4000)], "ACL 1.00 other 0.500"),
        (
            [row("native(m0=1,n0=4)", status="wrong", acl_choice=True), BLOCKS[1]],
            "ACL – other 2.00",
        ),
    ],
)
def test_the_outline_never_holds_another_configs_figure(rows, shown):
    assert words(draw(rows), "value") == shown


def test_an_unmeasured_choice_gets_a_cell():
    choice = lab.decide(PROBLEM, "g610").config
    cells = heatmap_cells(results_frame([row("native(m0=7,n0=3)", 1)]), "n0", "m0", target="g610")
    cell = cells.table.iloc[cells.choices["cell"][0]]
    assert (cell["n0"], cell["m0"], cell["state"]) == (choice.n0, choice.m0, "unmeasured")


def test_problems_are_averaged_geometrically_and_a_partial_cell_cannot_win():
    rows = [*BLOCKS, row("native(m0=1,n0=4)", 500, OTHER, acl_choice=True)]
    cells = heatmap_cells(results_frame(rows), "n0", "m0")
    assert cells.table["value"][0] == pytest.approx((2 * 8) ** 0.5)
    assert (cells.table["state"][2], cells.best) == ("partial", 0)
    assert "geometric mean of 2 problems" in draw(rows).get_title()


def test_a_map_of_shapes_has_borders_and_the_choices_share():
    ax = draw([*BLOCKS, row("native(m0=8)", 500, OTHER, acl_choice=True)], "n", "m")
    [borders] = marked(ax, "borders")
    assert [line.tolist() for line in borders.get_segments()] == [[[-0.5, 0.5], [0.5, 0.5]]]
    assert words(ax, "value") == "4.00 A 25% 8.00 B 100%"
    assert "B: native(m0=8,n0=1,k0=1)" in words(ax, "caption")


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        ({"device": "Toy CPU"}, "Not a Mali: these times say nothing about a Mali-G76"),
        ({"device": "Mali-G52 toy"}, "Another Mali: these times say nothing about a Mali-G76"),
        ({"device": "Mali-G76 toy", "emulated": "image"}, "* emulated image"),
        ({"device": "Mali-G76 toy"}, ""),
    ],
)
def test_says_what_was_measured(cells, warning):
    ax = draw([row("native()", 1, **cells)])
    assert cells["device"] in ax.get_title()
    assert "for a Mali-G76" in ax.get_title()
    assert words(ax, "warning") == warning


@pytest.mark.parametrize(
    ("rows", "x", "y", "caption"),
    [
        ([row("native()", 1, target="", release="")], "n0", "m0", "no target"),
        ([row("native()", 1, target="", release="")], "n", "m", "no target"),
        ([row("native()", status="refused", acl_choice=True)], "n0", "m0", "No row has"),
        ([row("native()", status="refused", acl_choice=True)], "n", "m", "No row has"),
        ([*BLOCKS, row("theirs(m0=1,unroll=2)", 1)], "unroll", "m0", "Not outlined"),
        ([*BLOCKS, row("reshaped(lws=8x4x1)", 1)], "lws", "rhs_image", "Left out: 6 rows"),
        ([row("native()", 1, name=r"$\bad$", device=r"$\bad$")], "family", "name", "Best cell"),
    ],
)
def test_odd_frames_render(rows, x, y, caption):
    ax = draw(rows, x, y)
    ax.figure.draw_without_rendering()
    assert caption in words(ax, "caption")


def test_redrawing_leaves_nothing_behind():
    ax = draw(BLOCKS)
    before = len(ax.get_children()), len(ax.figure.axes)
    heatmap(results_frame(BLOCKS), "n0", "m0", ax=ax)
    assert (len(ax.get_children()), len(ax.figure.axes)) == before


@pytest.mark.parametrize(
    ("rows", "keywords", "message"),
    [
        ([*BLOCKS, row("native()", 1, device="Other")], {}, "several devices"),
        ([*BLOCKS, row("native()", 1, driver="2")], {}, "several drivers"),
        ([], {}, "no rows"),
        (BLOCKS, {"x": "no"}, "unknown axis"),
        (BLOCKS, {"x": "m0"}, "both m0"),
        (BLOCKS, {"x": "v0"}, "no row has both"),
        (BLOCKS, {"value": "status"}, "unknown value"),
        (BLOCKS, {"target": "rtx"}, "unknown target"),
    ],
)
def test_bad_requests(rows, keywords, message):
    with pytest.raises(ValueError, match=message):
        draw(rows, **keywords)
