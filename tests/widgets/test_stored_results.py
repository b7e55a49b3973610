"""Every view that measures must draw and say what the store holds, however full that is."""

import re
from dataclasses import replace

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.core.wording import duration
from mali_gemm_lab.store import Store
from mali_gemm_lab.store.frames import frame_rows
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.widgets.base import view as views
from mali_gemm_lab.widgets.base.background import Work
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane

pytestmark = pytest.mark.slow

PROBLEM = lab.Problem(12, 32, 16)
LAYERS = [PROBLEM, PROBLEM, replace(PROBLEM, k=32)]
CONFIGS = lab.space("native", m0=[1, 2], n0=4, k0=4)


@pytest.fixture(autouse=True)
def run_button_only(opencl, monkeypatch):
    """Views open as with "Measure at every change" cleared, so each state can be looked at."""
    monkeypatch.setattr(views, "Work", lambda measure=None, delay_s=0: Work(measure is None))
    monkeypatch.setattr(DeviceSource, "measure_peaks", lambda source, stop, tell: None)
    # The checks read the figure, and turning it into pixels would take most of their time.
    monkeypatch.setattr(FigurePane, "show", lambda pane, figure: setattr(pane, "figure", figure))


def drawn(view, gid):
    artists = (artist for ax in view.pane.figure.axes for artist in ax.get_children())
    return [artist for artist in artists if artist.get_gid() == gid]


def choices(rows):
    return rows[rows["acl_choice"]]


def check_one_shape(view, rows):
    for us in choices(rows)["time_us"]:
        assert f"takes {duration(us)} on {view.frame['device'].iloc[0]}" in view._headline.value


def check_explore(view, rows):
    check_one_shape(view, rows)
    cut = view._shown.cut
    assert {1, 2} <= set(cut.axis(0 if cut.x == "m0" else 1))
    speeds = filter(None, map(cut.gflops, cut.on_screen))
    assert sorted(speeds) == pytest.approx(sorted(rows["gflops"]))


def check_race(view, rows):
    if not rows["acl_choice"].all():  # there is no verdict without an entrant
        check_one_shape(view, rows)
    widths = [bar.get_width() for bar in view.pane.figure.axes[0].patches] if len(rows) else []
    assert sorted(widths) == pytest.approx(sorted(rows["gflops"]))


def check_thresholds(view, rows):
    speeds = [y for line in drawn(view, "heuristic") for y in line.get_ydata()]
    assert len(speeds) == 2
    assert [y for y in speeds if y > 0] == pytest.approx(
        choices(rows).sort_values("m")["gflops"].tolist()
    )
    if count := len(choices(rows)):
        assert re.search(f"(of|on) {count} shape", view._headline.value + view._changes.value)


def check_model(view, rows):
    totals_us = sorted(choices(rows)["time_us"] * choices(rows)["count"], reverse=True)
    unmeasured = 2 - len(totals_us)
    scale = 1000 if "(ms)" in view.pane.figure.axes[0].get_xlabel() else 1
    widths_us = [bar.get_width() * scale for bar in drawn(view, "heuristic")]
    assert widths_us == pytest.approx(totals_us + [0] * unmeasured)
    assert [text.get_text() for text in drawn(view, "gain")].count("not measured") == unmeasured
    if totals_us:
        assert view.gain.before_us == pytest.approx(sum(totals_us))
        assert duration(sum(totals_us)) in view._headline.value


def check_tune(view, rows):
    check_model(view, rows)
    if len(rows):
        files = view.files()
        assert "heuristics.mlgo" in files
        assert any(rows["lws"]) or "local_sizes.csv" not in files
        [gain] = re.findall(r'class="gain">(.*?)</p>', files["report.html"], re.DOTALL)
        assert gain in view._headline.value


def check_precision(view, rows):
    widths = [bar.get_width() for bar in view.pane.figure.axes[1].patches] if len(rows) else []
    own = rows[rows["family"].str.startswith("lab_")]
    assert sorted(widths) == pytest.approx(sorted([*choices(rows)["gflops"], *own["gflops"]]))


def check_compare(view, rows):
    shown_us = view.frame["b_us"].tolist() if len(rows) else []
    assert sorted(shown_us) == sorted(rows.groupby("k")["time_us"].min())


def explore(**where):
    return lab.widgets.explore(PROBLEM, configs=CONFIGS, **where)


def compare(device, store):
    return lab.widgets.compare(device, device, problems=LAYERS, configs=CONFIGS, store=store)


VIEWS = {
    "explore": (explore, check_explore),
    "race": (lambda **where: lab.widgets.race(PROBLEM, CONFIGS, **where), check_race),
    "thresholds": (
        lambda **where: lab.widgets.thresholds(replace(PROBLEM, m=2), configs=CONFIGS, **where),
        check_thresholds,
    ),
    "model": (lambda **where: lab.widgets.model(LAYERS, configs=CONFIGS, **where), check_model),
    "precision": (lambda **where: lab.widgets.precision(PROBLEM, **where), check_precision),
    "compare": (compare, check_compare),
    "tune": (lambda **where: lab.widgets.tune(LAYERS, budget_s=1, **where), check_tune),
}


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_shows_what_the_store_holds(name, quick_device, tmp_path):
    make, check = VIEWS[name]
    full, part = tmp_path / "full.db", tmp_path / "part.db"

    def assert_shows_store(view, store, status):
        frame = view.wait()
        assert not view.error
        rows = lab.results(store)
        check(view, rows)
        if name != "compare":
            assert points(frame) == points(rows)
        sides = 2 if name == "compare" else 1
        assert re.search(
            f">{status}[a-z ]*: {sides * len(rows)} (of|measurement)", view.bar.status.value
        )
        return rows

    def visit(store):
        return make(device=quick_device.platform, store=store)

    view = visit(full)
    assert assert_shows_store(view, full, "Press Run").empty
    if name == "tune":  # a second's search may find nothing on a busy machine
        lab.sweep(LAYERS, CONFIGS, target="g610", device=quick_device.platform, store=full)
    view.run()
    first = assert_shows_store(view, full, "Done")
    assert set(first["status"]) == {"ok"}
    view.run()
    rows = assert_shows_store(view, full, "Done")
    assert name == "tune" or points(rows) == points(first)

    # A search can always go on, and the store keeps times but no errors.
    assert_shows_store(visit(full), full, "Press Run" if name in ("tune", "precision") else "Done")

    with Store(part) as store:
        store.add_many(frame_rows(choices(rows).head(1)))
    assert len(assert_shows_store(visit(part), part, "Press Run")) == 1


def points(rows):
    return {(problem_of(row), row.config, row.time_us) for row in rows.itertuples()}
