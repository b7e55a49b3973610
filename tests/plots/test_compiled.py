import io
import re

import pandas as pd
import pytest
from matplotlib.figure import Figure

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.analysis import results_frame
from mali_gemm_lab.compiler.stats import CAVEAT, FIGURES
from mali_gemm_lab.plots import heatmap, heatmap_cells
from tests.analysis.made_up import PROBLEM, row
from tests.plots.builds import invented_stats, record

# Registers, by M0 of 1, 2 and 4: 24 28 36 / 28 36 52 / 36 52 64, which spills.
BLOCKS = lab.space("reshaped_only_rhs", m0=[1, 2, 4], n0=[4, 8, 16], k0=4)
TIMES = results_frame(row(config, 1000 + i) for i, config in enumerate(BLOCKS))
STATS = invented_stats(PROBLEM, BLOCKS, "g52")


def draw(frame, x="n0", y="m0", **keywords):
    return heatmap(frame, x, y, ax=Figure((8, 6), layout="constrained").subplots(), **keywords)


def marked(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def caption(ax):
    return " ".join(marked(ax, "caption")[0].get_text().split())


def border(ax, figure):
    """The middle of each edge."""
    lines = [line for found in marked(ax, figure) for line in found.get_segments()]
    return sorted(tuple(line.mean(axis=0)) for line in lines)


def test_figures_alone_show_registers_and_rank_nothing():
    ax = draw(STATS)
    assert ax.images[0].get_array().tolist() == [[24, 28, 36], [28, 36, 52], [36, 52, 64]]
    assert len(marked(ax, "choice")) == 1
    assert str(lab.decide(PROBLEM, "g52").config) in caption(ax)
    assert f"Mesa Panfrost 1.2.3 for the Mali-G52. {CAVEAT}" in caption(ax)
    texts = [ax.get_title(), caption(ax), *(text.get_text() for text in ax.get_legend().texts)]
    assert not re.search("best|fast|better|measured", " ".join(texts), re.IGNORECASE)
    assert not marked(ax, "best")


@pytest.mark.parametrize("figure", FIGURES)
def test_any_figure_colours_figures_and_results_alike(figure):
    expected = STATS.sort_values(["m0", "n0"])[figure].tolist()
    for frame, stats in ((STATS, None), (TIMES, STATS)):
        cells = heatmap_cells(frame, "n0", "m0", figure, stats=stats)
        assert (cells.table["value"].tolist(), cells.best) == (expected, None)


def test_borders_lie_between_the_sides_and_leave_the_times_alone():
    ax, plain = draw(TIMES, stats=STATS), draw(TIMES)
    assert border(ax, "occupancy") == [(0, 1.5), (0.5, 1), (1, 0.5), (1.5, 0)]
    assert border(ax, "spills") == [(1.5, 2), (2, 1.5)]
    assert ax.images[0].get_array().tolist() == plain.images[0].get_array().tolist()
    assert marked(ax, "best")
    assert "Measured on Toy CPU" in ax.get_title()
    assert f"for the Mali-G52. {CAVEAT}" in caption(ax)
    assert "Mesa" not in caption(plain)


def test_the_teeth_point_to_the_side_that_pays():
    swapped = STATS.assign(spills=(STATS["n0"] == 4).astype(int))
    [teeth] = marked(draw(swapped), "spills side")
    assert set(teeth.get_xdata()) == {0.5}
    assert teeth.markers[teeth.get_marker()] == "caretleftbase"


def test_a_cell_has_the_figures_of_the_config_that_it_shows_or_none():
    winner = lab.config("reshaped_only_rhs", m0=2, n0=4, k0=4, h0=8)
    frame = results_frame(pd.concat([TIMES, results_frame([row(winner, 10)])]))
    both = invented_stats(PROBLEM, [*BLOCKS, winner])
    assert heatmap_cells(frame, "n0", "m0", "registers", stats=both).table["value"][3] == 35

    ax = draw(frame, stats=STATS)
    assert border(ax, "occupancy") == [(1, 0.5), (1.5, 0)]
    assert "1 cell with no figures" in caption(ax)
    assert "mali-gemm-lab stats --install" in caption(ax)


def test_kernels_that_share_a_cell_give_a_range_and_no_border_if_they_disagree():
    ax = draw(invented_stats(PROBLEM, [*BLOCKS, "reshaped_only_rhs(m0=2,n0=4,k0=4,h0=8)"]))
    assert "other\n28–35" in [text.get_text() for text in marked(ax, "value")]
    assert border(ax, "occupancy") == [(1, 0.5), (1.5, 0)]


def test_each_shape_has_its_own_figures():
    shapes, config = [lab.Problem(m, 64, 64) for m in (1, 64)], "native(m0=4,n0=8,k0=4)"
    frame = results_frame(row(config, 10, shape) for shape in shapes)
    cells = heatmap_cells(frame, "n", "m", "registers", stats=invented_stats(shapes, config))
    assert cells.table["value"].tolist() == [28, 52]


def test_cells_all_on_one_side_say_so():
    ax = draw(TIMES, stats=STATS.assign(occupancy=0.5, spills=3))
    assert not border(ax, "occupancy")
    assert "half occupancy in all; spills in all" in caption(ax)


def test_a_build_with_no_figures_is_patterned_or_blank():
    stats = STATS.copy()
    stats.loc[:3, list(FIGURES)] = None
    stats.loc[:3, "status"] = ["refused", "crashed", "timeout", "not_recorded"]
    states = heatmap_cells(stats, "n0", "m0").table["state"].tolist()
    assert states == ["refused", "failed", "failed", "unmeasured", *["ok"] * 5]
    assert "4 cells with no figures" in caption(draw(stats))


def test_true_takes_what_is_known_for_the_frames_target(monkeypatch):
    assert "9 cells with no figures" in caption(draw(TIMES, stats=True))
    record(monkeypatch)
    ax = draw(TIMES, stats=True)
    assert border(ax, "spills") == [(1.5, 2), (2, 1.5)]
    assert "for the Mali-G76. " in caption(ax)


def test_a_family_that_is_not_defined_here_has_no_figures():
    frame = results_frame([row("theirs(m0=1,n0=2)", 5)])
    for target in ("g76", "g610"):
        assert "1 cell with no figures" in caption(draw(frame, stats=True, target=target))


def test_figures_from_a_csv_and_of_several_targets_draw_the_same():
    joined = pd.concat([invented_stats(PROBLEM, BLOCKS).assign(spills=0), STATS])
    read = pd.read_csv(io.StringIO(joined.to_csv(index=False)))
    assert caption(draw(read, target="g52")) == caption(draw(STATS))
    assert border(draw(TIMES, stats=read, target="g52"), "spills") == [(1.5, 2), (2, 1.5)]


@pytest.mark.parametrize("target", ["g31", "g720", "g725"])
@pytest.mark.parametrize("release", [None, "21.02"])
def test_targets_that_acl_does_not_name_are_drawn(target, release):
    assert f"for the Mali-{target.upper()}. " in caption(
        draw(STATS.assign(target=target), release=release)
    )


@pytest.mark.parametrize(
    ("frame", "keywords", "message"),
    [
        (TIMES, {"stats": STATS.assign(dtype="f16")}, "for 100x200x50 f16, but the times for"),
        (TIMES, {"stats": STATS.assign(config="native(m0=2)")}, "no config in common"),
        (TIMES, {"stats": True, "target": "g78"}, "no target 'g78': use one of g31"),
        (TIMES.assign(target=""), {"stats": True}, "needs a target"),
        (TIMES, {"stats": "g610"}, "no frame of compiler figures"),
        (TIMES, {"stats": TIMES}, "no frame of compiler figures"),
        (TIMES, {"value": "registers"}, "add stats=True"),
        (pd.concat([STATS, STATS.assign(target="g610")]), {}, "several targets"),
        (STATS, {"value": "time_us"}, "unknown figure"),
        (STATS.drop(columns="spills"), {}, "no column spills"),
        (STATS.iloc[:0], {}, "no rows"),
    ],
)
def test_figures_that_do_not_fit_are_refused(frame, keywords, message):
    with pytest.raises(ValueError, match=message):
        heatmap_cells(frame, "n0", "m0", **keywords)


def test_figures_merged_into_results_are_credited_and_not_ranked():
    ax = draw(TIMES.merge(STATS[["config", "registers"]]), value="registers")
    assert ax.images[0].get_array().round().tolist() == [[24, 28, 36], [28, 36, 52], [36, 52, 64]]
    assert CAVEAT in caption(ax)
    assert "Measured" not in ax.get_title()
    assert not marked(ax, "best")


@pytest.mark.parametrize("frame", [TIMES, STATS], ids=["results", "figures"])
def test_figures_for_another_target_than_the_rules_get_a_banner(frame):
    def banner(target):
        ax = draw(frame, stats=STATS, target=target)
        return " ".join(" ".join(text.get_text() for text in marked(ax, "warning")).split())

    assert "are for a Mali-G52, not a Mali-G610" in banner("g610")
    assert "are for" not in banner("Mali-G52 r1p0")


def test_a_file_of_figures_is_told_from_results_and_can_be_drawn(tmp_path):
    lab.formats.write_results(STATS, path := tmp_path / "stats.csv")
    with pytest.raises(ValueError, match=r"compiler's figures.*read_csv"):
        lab.formats.read_results(path)
    assert caption(draw(pd.read_csv(path))) == caption(draw(STATS))


def test_times_of_another_source_are_pointed_out():
    today = f"{families.code_hash(type(BLOCKS[0]))}-0123"
    assert "has changed" not in caption(draw(TIMES.assign(kernel_hash=today), stats=STATS))
    assert "has changed" in caption(draw(TIMES.assign(kernel_hash="abc-0123"), stats=STATS))
