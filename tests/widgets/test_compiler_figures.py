import io
import re
import threading
from types import SimpleNamespace

import pandas as pd
import pytest
from matplotlib import pyplot

import mali_gemm_lab as lab
from mali_gemm_lab.compiler import stats as compiler
from mali_gemm_lab.compiler.mesa import installation
from mali_gemm_lab.compiler.points import plan_point, requests_of
from mali_gemm_lab.core.stop import Stop
from mali_gemm_lab.sweeps.local.runner import local_runner
from mali_gemm_lab.sweeps.mesa_builds import build_between_timings
from tests.plots.builds import invented, record
from tests.support.stale_figures import skip_if_stale
from tests.widgets.test_explore import RECORDING, SMALL, cells, click

pytestmark = pytest.mark.slow


@pytest.fixture
def mesa(monkeypatch):
    """An installed compiler with no recordings. It builds only while `may_build` is set."""
    mesa = SimpleNamespace(cache={}, started=threading.Event(), may_build=threading.Event())
    mesa.may_build.set()

    def build_points(points, target, give_up):
        for request in requests_of(points):
            mesa.started.set()
            while not mesa.may_build.wait(0.01):
                if give_up():
                    return
            mesa.cache[request, target] = invented(request, "the <whole> kernel")
            yield request, mesa.cache[request, target]

    def known_builds(points, target):
        return {r: mesa.cache.get((r, target)) for r in requests_of(points)}

    monkeypatch.setattr(installation, "installed", lambda: True)
    monkeypatch.setattr(compiler, "build_points", build_points)
    monkeypatch.setattr(compiler, "known_builds", known_builds)
    return mesa


def caption(figure):
    [text] = [text for text in figure.axes[0].texts if text.get_gid() == "caption"]
    return " ".join(text.get_text().split())


def shown(view):
    view.wait()
    assert not view.error
    return caption(view.pane.figure)


def with_borders(*problem, **keywords):
    view = lab.widgets.explore(*problem, **keywords)
    view.overlay.borders.value = True
    return view


def test_explore_draws_recorded_figures_as_its_python_does(no_opencl, monkeypatch):
    record(monkeypatch)
    view = with_borders(device=RECORDING)
    assert "figures cover 12 cells: half occupancy in all; spills in 6" in shown(view)
    [wide] = [config for config in cells(view) if "m0=2,n0=8" in config]
    assert "<td>51</td><td>half</td>" in click(view, wide)
    assert cells(view)[wide].endswith("½")

    view.overlay.colour.value = "registers"
    view.wait()
    exported = pd.read_csv(io.StringIO(view.csv())).set_index("config")["registers"]
    on_screen = {config: re.search(r"\d+", words)[0] for config, words in cells(view).items()}
    assert "driver may differ" in view._overlay_note.value
    assert on_screen == exported.astype(int).astype(str).to_dict()
    exec(view.code, {})
    assert caption(pyplot.gcf()) == shown(view)
    assert pyplot.gca().get_title() == view.pane.alt
    assert view.pane.alt.startswith("Registers")
    pyplot.close("all")

    view.overlay.colour.value, view.overlay.borders.value = "gflops", False
    assert "Mesa" not in shown(view)
    assert "stats" not in view.code


@pytest.mark.parametrize(
    ("target", "note"), [("g78", "has no Mali-G78"), ("g76", "stats --install")]
)
def test_a_target_with_no_figures_gives_a_note(no_opencl, target, note):
    view = lab.widgets.explore(device=RECORDING, target=target)
    view.overlay.colour.value = "spills"
    assert "Best cell" in shown(view)
    assert note in view._overlay_note.value
    assert "Median time" in click(view, list(cells(view))[-1])


def test_explore_builds_after_timing_and_can_be_stopped(opencl, mesa, tmp_path):
    mesa.may_build.clear()
    configs = lab.space("reshaped_only_rhs", m0=[1, 2], n0=[4, 8], k0=4)
    view = with_borders(SMALL, configs=configs, store=tmp_path / "store.db")
    assert mesa.started.wait(300)
    assert list(view.frame["status"]) == ["ok"] * 5
    view.stop()
    assert "5 cells with no figures" in shown(view)

    mesa.may_build.set()
    view.run()
    assert "figures cover 5 cells" in shown(view)
    assert "Done: 5 of 5" in view.bar.status.value


def test_a_compiler_that_fails_leaves_the_times(no_opencl, mesa, monkeypatch):
    def build_points(*_arguments, **_keywords):
        raise ValueError("it did not start")

    monkeypatch.setattr(compiler, "build_points", build_points)
    view = with_borders(device=RECORDING)
    assert "Best cell" in shown(view)
    assert "it did not start" in view._overlay_note.value


def test_a_build_gives_way_to_a_timing_and_then_goes_on(mesa):
    runner, waiting, builds = local_runner(None, Stop()), threading.Event(), {}
    points = [plan_point(SMALL, lab.config("native"), "g52")]

    def build():
        def tell(text):
            return "waits" in text and waiting.set()

        builds.update(build_between_timings(points, "g52", Stop(), tell))

    mesa.may_build.clear()
    (thread := threading.Thread(target=build, daemon=True)).start()
    assert mesa.started.wait(60)
    with runner.reserved(Stop()):
        assert waiting.wait(60)
        mesa.may_build.set()
        assert not mesa.cache
    thread.join(60)
    assert list(builds) == [points[0].request]


def test_inside_draws_at_once_and_fills_in_the_build(mesa):
    mesa.may_build.clear()
    view = lab.widgets.inside()
    assert mesa.started.wait(60)
    view.controls["m0"].value, view.dtype.value, view.target.value = 8, "f16", "g52"
    assert view.snapshot().data
    assert view.frame["rows"].max() == 8

    mesa.may_build.set()
    view.wait()
    figures, listing = view.compiled.figures.value, view.compiled.listing.value
    assert "For 256×256×256 in 16-bit float on a Mali-G52" in figures
    assert "<td>Registers</td><td>53</td>" in figures
    assert "driver may differ" in figures
    assert "FMA &lt;r0&gt;" in listing
    assert "the &lt;whole&gt; kernel" in listing


def test_inside_names_the_sibling_that_it_shows_or_says_how_to_install(monkeypatch):
    record(monkeypatch, lambda request: {"-DH0=1", "-DM0=4"} <= set(request.program.options))
    view = lab.widgets.inside()
    view.wait()
    figures = view.compiled.figures.value
    assert "on a Mali-G610: reshaped with M0=4, N0=4 and K0=4<" in figures
    assert "This is not the sliders" in figures
    exec(view.code, names := {})
    pyplot.close("all")
    assert f"<td>{names['stats']['registers'].item()}</td>" in figures

    view.controls["m0"].value = 5
    view.wait()
    assert "<td>" not in view.compiled.figures.value
    assert "stats --install" in view.compiled.figures.value
    assert not view.compiled.listing.value


@pytest.mark.parametrize("target", ["g52", "g610"])
def test_the_views_first_settings_are_recorded(opencl, target):
    skip_if_stale("reshaped_only_rhs", "reshaped")
    explore, inside = lab.widgets.explore(target=target, store=":memory:"), lab.widgets.inside()
    explore.stop()
    explore.overlay.borders.value = True
    inside.target.value = target
    inside.wait()
    assert "figures cover 21 cells" in shown(explore)
    assert "figures cover 12 cells" in shown(with_borders(device=RECORDING, target=target))
    assert "Registers" in inside.compiled.figures.value
    assert "This is not the sliders" not in inside.compiled.figures.value
