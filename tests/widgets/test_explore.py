import base64
import io
import re
import threading

import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import problem_of
from mali_gemm_lab.core.wording import number
from mali_gemm_lab.families import all_families
from mali_gemm_lab.sweeps.sources.device_source import DeviceSource
from mali_gemm_lab.widgets.controls.space_picker import SpacePicker
from mali_gemm_lab.widgets.panes.figure_pane import FigurePane
from tests.widgets.scripts import reproduced

SMALL = lab.Problem(12, 32, 16)
FOUR = lab.space("reshaped_only_rhs", m0=[1, 2], n0=[4, 8], k0=4)
RECORDING = "exhaustive_gpu"


@pytest.fixture
def view(opencl, tmp_path):
    """Four configs and ACL's choice, on a real device, with nothing measured yet."""
    view = lab.widgets.explore(SMALL, configs=FOUR, store=tmp_path / "store.db")
    with view.changing():
        view.automatic.value = False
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


def cells(view):
    """The words in each of the heatmap's buttons, by its config."""
    found = re.findall(r'data-config="(.*?)".*?>(.*?)</button>', view.grid.value, re.DOTALL)
    return {config: " ".join(re.sub("<.*?>", " ", words).split()) for config, words in found}


def click(view, config):
    view.grid.click(str(lab.config(config)))
    return view.details.value


@pytest.fixture
def unmeasured(opencl, tmp_path, monkeypatch):
    """A view of the first shape as it opens, which draws no picture for the notebook."""
    monkeypatch.setattr(FigurePane, "draw", lambda pane, paint: None)
    view = lab.widgets.explore(store=tmp_path / "store.db")
    view.stop()
    view.refresh()
    view.wait()
    return view


def configs(view):
    view.wait()
    assert not view.error
    return view._shown.asked.question.configs


@pytest.mark.parametrize(
    ("problem", "target", "release"),
    [
        (lab.Problem(196, 384, 64), "g610", "24.04"),
        (lab.Problem(3136, 512, 576, dtype="f16"), "g76", "21.02"),
        (lab.Problem(1, 1000, 1280, dtype="u8"), "g52", "24.04"),
        (lab.Problem(64, 64, 64, rhs_constant=False), "g610", "24.04"),
        (lab.Problem(128, 128, 64, op="matmul", adj_rhs=True), "g715", "52.5"),
    ],
)
def test_the_heatmap_is_a_slice_through_acls_choice(unmeasured, problem, target, release):
    with unmeasured.changing():
        unmeasured.shape.value, unmeasured.dtype.value = problem, problem.dtype
        unmeasured.acl.target.value, unmeasured.acl.release.value = target, release
    choice, swept = lab.decide(problem, target, release).config, configs(unmeasured)
    assert choice in swept
    assert {lab.config(config, m0=choice.m0, n0=choice.n0) for config in swept} == {choice}
    assert cells(unmeasured)[str(choice)] == "ACL"
    assert "ACL&#x27;s choice: " in click(unmeasured, choice)


def test_the_grid_follows_a_slider_before_the_update_and_agrees_with_the_picture(view):
    frame = measured(view)
    settled = view.grid.value
    view.shape.sizes["m"].value = 13
    assert set(cells(view).values()) == {"", "ACL"}
    assert "takes" not in view._headline.value
    view.shape.sizes["m"].value = 12
    assert view.grid.value == settled

    view.wait()
    drawn = [text for text in view.pane.figure.axes[0].texts if text.get_gid() == "value"]
    in_picture = sorted(text.get_text().replace("\n", " ").removeprefix("ACL ") for text in drawn)
    in_grid = [words.strip(" ★").removeprefix("ACL ") for words in cells(view).values()]
    assert sorted(in_grid) == in_picture
    assert sorted(w.strip("other *") for w in in_grid) == sorted(map(number, frame["gflops"]))


def test_measuring_again_replaces_one_cell_or_all(view):
    before = measured(view).set_index("config")
    click(view, FOUR[0])
    view.stop()
    view.again.click()
    after = view.wait().set_index("config")
    changed = before["measured_at"] != after["measured_at"]
    assert changed.tolist() == [True, False, False, False, True], "that cell, and ACL's choice"
    view.bar.again.click()
    assert (view.wait().set_index("config")["measured_at"] != after["measured_at"]).all()


def test_a_stopped_view_stays_stopped_and_its_saved_picture_is_marked(view, tmp_path):
    lab.sweep(SMALL, [], target="g610", device=view.source.value.name, store=tmp_path / "store.db")
    view.stop()
    view.automatic.value = view.overlay.borders.value = True
    assert len(view.wait()) == 1
    assert "Stopped: 1 of 5" in view.bar.status.value
    bundle = view._repr_mimebundle_()
    assert bundle["text/plain"].startswith("Partial: 1 of 5 are measured.\nACL's choice for a")
    assert base64.b64decode(bundle["image/png"]) == view.snapshot().data
    assert [text.get_text()[:15] for text in view.pane.figure.texts] == ["Partial: 1 of 5"]
    assert not [line for line in view.pane.figure.axes[0].lines if line.get_gid() == "best"]

    measured(view)
    assert "Partial" not in view._repr_mimebundle_()["text/html"]
    assert not view.pane.figure.texts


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
    html = click(view, FOUR[1])
    assert "reshaped_only_rhs with M0=1, N0=8 and K0=4" in html
    assert all(text in html for text in ("Spread", "100%", "-DN0=8", "kernel void"))

    refused = lab.config(FOUR[0], n0=2, rhs_image=True)
    other = lab.widgets.explore(SMALL, configs=refused, store=":memory:")
    other.wait()
    assert "Refused: " in click(other, refused)


def test_a_product_too_large_is_explained_and_leaves_no_old_result(view):
    measured(view)
    view.shape.value = lab.Problem(65536, 65536, 65536, 64)
    assert view.wait().empty
    assert "65536x65536x65536x64" in view.error
    assert not view.pane.png


def test_every_type_and_family_draws_its_grid(view, monkeypatch):
    monkeypatch.setattr("mali_gemm_lab.widgets.base.view.SETTLE_S", 0)
    monkeypatch.setattr(view.pane, "draw", lambda paint: None)
    for dtype in ("qasymm8", "f16"):
        view.dtype.value = dtype
        suited = [name for name, kind in all_families().items() if dtype in kind.dtypes]
        assert [name for _, name in view.space.family.options] == ["", *suited]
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
    assert (view.space.x.value, view.space.y.value) == ("wm", "fill")
    assert set(frame.query("status == 'ok' and not acl_choice")["config"]) == set(map(str, configs))
    pd.testing.assert_frame_equal(reproduced(view), frame)

    view.automatic.value = False
    view.space.family.value = "native"
    assert (view.space.x.value, view.space.y.value) == ("n0", "m0")
    view.wait()


def test_a_users_family_gets_the_blocks_that_its_source_names():
    lab.custom_family("blocked", OWN.replace("= 0;", "= 0 * N0;", 1))
    assert SpacePicker("f32", "blocked").through(None, "gemm")[1]["n0"] == [4, 8, 16]


def test_an_axis_takes_all_its_values_and_the_earlier_ranges_return(unmeasured):
    space = unmeasured.space
    space.pickers["n0"].range.value = (8, 8)
    first = configs(unmeasured)
    space.x.value = "k0"
    assert {config.k0 for config in configs(unmeasured)} == {2, 4, 8, 16}
    for name in ("h0", "lws", "n0"):
        space.x.value = name
        assert len(configs(unmeasured)) <= 49
    assert (configs(unmeasured), len(first)) == (first, 7)
    space.y.value = "n0"
    assert (space.x.value, space.y.value) == ("m0", "n0")


def test_a_recording_answers_from_its_rows_and_its_call_does_too(recorded):
    frame, rows = recorded.frame, lab.formats.recorded(RECORDING)
    same = frame.merge(rows, on=["m", "n", "k", "batch", "rhs_constant", "config", "time_us"])
    assert len(same) == len(frame) == 13
    assert frame["acl_choice"].sum() == 1
    pd.testing.assert_frame_equal(reproduced(recorded), frame)


def test_a_recording_says_what_it_lacks(recorded):
    recorded.shape.sizes["m"].value = 197
    assert set(recorded.wait()["m"]) == {196}
    assert "lacks 197×384×64" in recorded._message.value

    recorded.acl.target.value = "g76"
    assert not recorded.wait()["acl_choice"].any()
    assert "choice for a Mali-G76" in recorded._message.value

    recorded.dtype.value = "f16"
    assert recorded.wait().empty
    assert "has no f16" in recorded.error


def test_an_unknown_device_is_named(opencl):
    view = lab.widgets.explore(device="abacus")
    view.wait()
    assert "unknown device or recording 'abacus'" in view.error


def test_a_recording_names_its_device_and_explains_the_other_half_of_acls_cell(recorded):
    assert "µs on NVIDIA H100" in recorded._headline.value
    assert "this device" not in recorded._headline.value.lower()
    assert "“other” is" in recorded.grid.value


def test_a_map_of_registers_has_its_box_ticked_and_no_warning_about_times(recorded):
    for colour, of_times in (("registers", False), ("gflops", True)):
        recorded.overlay.colour.value = colour
        recorded.wait()
        assert recorded.overlay.borders.value != of_times
        assert ("Not a Mali" in recorded.grid.value) == of_times
        drawn = " ".join(text.get_text() for text in recorded.pane.figure.axes[0].texts)
        assert ("Not a Mali" in drawn) == of_times


def test_a_new_shape_is_never_called_done_or_measured_so_far(view):
    measured(view)
    assert "Done" in view.bar.status.value
    view.shape.value = lab.Problem(13, 32, 16, 6, rhs_constant=False)
    assert "Done" not in view.bar.status.value
    view.wait()
    assert ">Nothing is measured yet.<" in view._headline.value
    assert "13×32×16×6 in 32-bit float (B changes)" in view.grid.value
