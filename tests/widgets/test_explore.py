import io
import threading

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.families import all_families
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.widgets.controls.space_picker import SpacePicker
from tests.widgets.scripts import reproduced

SMALL = lab.Problem(12, 32, 16)
RECORDING = "exhaustive_gpu"


@pytest.fixture
def view(opencl, tmp_path):
    """Four configs and ACL's choice, on a real device, with nothing measured yet."""
    view = lab.widgets.explore(SMALL, store=tmp_path / "store.db")
    view.automatic.value = False
    view.space.select(m0=(1, 2), n0=(4, 8))
    assert view.wait().empty
    yield view
    view.close()
    view.wait()


@pytest.fixture
def recorded(no_opencl):
    view = lab.widgets.explore(device=RECORDING)
    view.wait()
    return view


def measured(view):
    view.run()
    frame = view.wait()
    assert not view.error
    return frame


def click(view, n0, row):
    figure = view.pane.figure
    column = [label.get_text() for label in figure.axes[0].get_xticklabels()].index(str(n0))
    x, y = (figure.axes[0].transData - figure.transFigure).transform((column, row))
    view.pane.click_fraction(x, 1 - y)
    return view.details.value


def test_the_call_and_the_csv_give_the_frame_shown(view):
    frame = measured(view)
    assert list(frame["status"]) == ["ok"] * 5
    pd.testing.assert_frame_equal(reproduced(view), frame)
    assert list(pd.read_csv(io.StringIO(view.csv()))["config"]) == list(frame["config"])
    assert str(view.decision.config) == frame.loc[frame["acl_choice"], "config"].item()


def test_stored_points_come_back_without_the_device(view, monkeypatch):
    first = measured(view)
    assert problem_of(first.iloc[0]) == SMALL
    view.shape.sizes["m"].value = 13
    assert view.wait().empty
    monkeypatch.delattr(DeviceSource, "measure")
    view.shape.sizes["m"].value = 12
    pd.testing.assert_frame_equal(view.wait(), first)


def test_a_sweep_that_ends_late_does_not_replace_the_newer_shape(view, monkeypatch):
    finished, moved, measure = threading.Event(), threading.Event(), DeviceSource.measure

    def late(*arguments):
        frame = measure(*arguments)
        finished.set()
        moved.wait()
        return frame

    monkeypatch.setattr(DeviceSource, "measure", late)
    view.run()
    assert finished.wait(300)
    titles = []
    view.pane.observe(lambda _: titles.append(view.pane.alt), "png")
    view.shape.sizes["n"].value = 48
    moved.set()
    view.wait()
    assert len(titles) == 1
    assert "12×48×16" in titles[0]


def test_a_click_tells_of_that_cell_or_why_it_was_refused(view):
    measured(view)
    html = click(view, 8, 0)
    assert "reshaped_only_rhs(n0=8,k0=4)" in html
    assert all(text in html for text in ("Spread", "100%", "-DN0=8", "kernel void"))

    view.space.select(n0=(2, 4), rhs_image=True)
    measured(view)
    assert "Refused: " in click(view, 2, 0)


def test_a_product_too_large_is_explained_and_leaves_no_old_result(view):
    measured(view)
    view.shape.value = lab.Problem(65536, 65536, 65536, 64)
    assert view.wait().empty
    assert "65536x65536x65536x64" in view.error
    assert not view.pane.png


def test_every_type_and_family_draws_its_grid(view, monkeypatch):
    monkeypatch.setattr(view.pane, "draw", lambda paint: None)
    for dtype in ("qasymm8", "f16"):
        view.dtype.value = dtype
        suited = [name for name, kind in all_families().items() if dtype in kind.dtypes]
        assert list(view.space.family.options) == suited
        for family in suited:
            view.space.family.value = family
            view.wait()
            assert not view.error, family
            assert repr(family) in view.code


OWN = """kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    const int i = get_global_id(1), j = get_global_id(0);
    T sum = 0;
    for (int p = 0; p < K; ++p) sum += a[i * K + p] * b[p * N + j];
    c[i * N + j] = sum;
}"""


def test_a_users_family_is_swept_over_its_own_parameters(opencl, tmp_path):
    configs = lab.space(lab.custom_family("explored", OWN), pad=7, fill=[0, 1], wm=[1, 2, 4])
    view = lab.widgets.explore(SMALL, configs=configs, store=tmp_path / "store.db")
    frame = view.wait()
    assert (view.x.value, view.y.value) == ("wm", "fill")
    assert set(frame.query("status == 'ok' and not acl_choice")["config"]) == set(map(str, configs))
    pd.testing.assert_frame_equal(reproduced(view), frame)

    view.automatic.value = False
    view.space.family.value = "native"
    assert (view.x.value, view.y.value) == ("n0", "m0")
    view.wait()


def test_a_users_family_gets_the_blocks_that_its_source_names():
    lab.custom_family("blocked", OWN.replace("= 0;", "= 0 * N0;", 1))
    assert SpacePicker("f32", "blocked").value == ("blocked", {"n0": [4, 8, 16], "lws": [None]})


def test_an_axis_takes_all_its_values_and_never_equals_the_other(view):
    view.x.value = "k0"
    assert view.space.value[1]["k0"] == [2, 4, 8, 16]
    view.y.value = "k0"
    assert (view.x.value, view.y.value) == ("m0", "k0")


def test_a_recording_answers_from_its_rows_and_its_call_does_too(recorded):
    frame, rows = recorded.frame, lab.formats.recorded(RECORDING)
    same = frame.merge(rows, on=["m", "n", "k", "batch", "rhs_constant", "config", "time_us"])
    assert len(same) == len(frame) == 13
    assert frame["acl_choice"].sum() == 1
    pd.testing.assert_frame_equal(reproduced(recorded), frame)


def test_a_recording_says_what_it_lacks(recorded):
    recorded.shape.sizes["m"].value = 197
    assert set(recorded.wait()["m"]) == {196}
    assert "lacks 197x384x64" in recorded._message.value

    recorded.acl.target.value = "g76"
    assert not recorded.wait()["acl_choice"].any()
    assert "choice for g76" in recorded._message.value

    recorded.dtype.value = "f16"
    assert recorded.wait().empty
    assert "has no f16" in recorded.error


def test_an_unknown_device_is_named(opencl):
    view = lab.widgets.explore(device="abacus")
    view.wait()
    assert "unknown device or recording 'abacus'" in view.error
