import pytest

import mali_gemm_lab as lab
from tests.widgets import files
from tests.widgets.scripts import assert_reproduced

pytestmark = pytest.mark.usefixtures("no_opencl")


def upload(view, name, text):
    files.upload(view.workload, name, text)
    view.wait()


def test_thresholds_open_their_recording_with_its_peaks():
    view = lab.widgets.thresholds()
    assert {233, 234} < set(view.wait()["m"])
    assert {"peak", "memory"} < {line.get_gid() for line in view.roofline.figure.axes[0].lines}
    assert "ACL switches configs above M=233." in view._headline.value
    assert_reproduced(view)
    view.dtype.value = "f16"
    assert view.wait().empty
    assert "has no f16" in view.error
    assert not view.roofline.png


def test_an_upload_is_totalled_and_a_bad_one_is_named():
    view = lab.widgets.model([lab.Problem(3, 5, 7)])
    view.wait()
    assert "exhaustive_gpu lacks the shape" in view.error
    upload(view, "mine.csv", "Name;M;N;K\n<b>a;49;320;960\nb;49;320;960\nc;3;5;7\n")
    rows = view.frame
    assert view.totals["heuristic_us"][0] == 2 * rows.loc[rows["acl_choice"], "time_us"].item()
    assert "2 of the 3 layers" in view._headline.value
    assert "&lt;b&gt;a" in view.worth.value
    assert_reproduced(view)
    for name, text, cause in [
        ("mine.csv", "m,n,k\n1,x,3\n", "mine.csv: line 2"),
        ("photo.png", b"\x89PNG\r\n", "photo.png is not text but image/png"),
        ("net.onnx", b"\x89PNG\r\n", "net.onnx: "),
    ]:
        upload(view, name, text)
        assert f"Nothing has changed. {cause}" in view.workload.file.message.value
        assert (view.frame is rows, view.error) == (True, "")


def test_a_path_can_be_typed_and_its_warning_is_on_the_page(tmp_path, recwarn):
    (path := tmp_path / "mine.csv").write_text("m,n,k,btach\n49,320,960,1\n")
    view = lab.widgets.model([lab.Problem(3, 5, 7)])
    view.workload.file.path.value = f"{path}x"
    assert "Nothing has changed" in view.workload.file.message.value
    view.workload.file.path.value = f'"{path}" '
    assert set(view.wait()["m"]) == {49}
    assert "btach" in view.workload.notes.value
    assert (view.workload.file.message.value, recwarn.list) == ("", [])


def test_an_upload_arrives_in_pieces_and_one_past_the_limit_is_refused_at_once():
    view = lab.widgets.model([lab.Problem(3, 5, 7)])
    picker, text = view.workload.file, b"m,n,k\n49,320,960\n"
    assert not picker.receive("huge.onnx", 2**31 + 1, 0, b"x")
    assert "limit of 2 GiB" in picker.message.value
    assert picker.receive("../mine.csv", len(text), 0, text[:9])
    assert not picker.receive("../mine.csv", len(text), 9, text[9:])
    assert (set(view.wait()["n"]), view.workload.menu.value) == ({320}, "mine.csv")
