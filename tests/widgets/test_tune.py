import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.formats.remedies import GIVE_A_RUN
from mali_gemm_lab.widgets.controls.caught_warnings import warnings_into
from tests.support.commands import until
from tests.widgets.files import one_layer_model, upload


def test_dimensions_are_asked_for_and_a_recording_gives_files(no_opencl, tmp_path):
    problem = lab.Problem(196, 384, 64)  # the recording has it
    path = tmp_path / "net.onnx"
    path.write_bytes(one_layer_model("rows", problem.n, problem.k))
    view = lab.widgets.tune(path)
    view.wait()
    assert "give a size to rows" in view.error
    upload(view.workload, "other.onnx", path.read_bytes())
    view.wait()
    assert view.error.startswith("other.onnx has dynamic")
    view.workload.dims.boxes["rows"].value = "many"
    view.wait()
    assert "whole number" in view.error
    assert view.files() == {}

    view.workload.dims.boxes["rows"].value = str(problem.m)
    assert set(view.wait()["name"]) == {"<b>dense"}, view.error
    files = view.files()
    assert list(files) == ["sweep.csv", "heuristics.mlgo", "local_sizes.csv", "report.html"]
    assert "&lt;b&gt;dense" in files["report.html"]
    (tmp_path / "h.mlgo").write_text(files["heuristics.mlgo"])
    loaded = lab.regret(view.frame, heuristic=lab.formats.read_mlgo(tmp_path / "h.mlgo"))
    assert loaded["heuristic_us"][0] <= lab.regret(view.frame)["heuristic_us"][0]
    assert any("H100" in note for note in view.exports.notes)
    assert "_g610_MP4;" in files["local_sizes.csv"]


def test_advice_names_the_views_controls_and_configs_are_in_words(no_opencl):
    view = lab.widgets.tune([lab.Problem(196, 384, 64)])
    view.wait()
    notes = " ".join(view.exports.notes)
    assert "upload the model, or a tuner file that ACL saved" in notes
    assert "base=" not in notes
    assert " with M0=" in view.worth.value
    assert "lws=" not in view.worth.value


def test_a_model_that_needs_a_run_is_told_how_to_get_its_layers_into_the_view():
    with pytest.raises(ValueError, match=r"and upload that file$"), warnings_into([]):
        raise ValueError(f"sizes are not known: {GIVE_A_RUN}")


def test_stop_ends_a_long_search_and_keeps_its_results(opencl, quick_device, tmp_path):
    where = {"device": quick_device.platform, "store": tmp_path / "store.db"}
    view = lab.widgets.tune([lab.Problem(12, 32, 16, name="$x^$")], budget_s=3600, **where)
    until(lambda: not view.frame.empty or view.error)
    view.stop()
    frame = view.wait(120)
    assert not view.error
    assert f"Stopped: {len(frame)} measurement" in view.bar.status.value
    assert frame.query("acl_choice")["status"].tolist() == ["ok"]
    assert "report.html" in view.exports.names()
