from datetime import datetime

import pytest

import mali_gemm_lab as lab
from tests.widgets.scripts import assert_reproduced

pytestmark = pytest.mark.usefixtures("no_opencl")


def upload(view, name, text):
    file = {"name": name, "type": "", "size": len(text), "last_modified": datetime.now()}
    view.workload.upload.value = [file | {"content": memoryview(text.encode())}]
    view.wait()


def test_thresholds_open_their_recording_with_its_peaks():
    view = lab.widgets.thresholds()
    assert {233, 234} < set(view.wait()["m"])
    assert {"peak", "memory"} < {line.get_gid() for line in view.roofline.figure.axes[0].lines}
    assert_reproduced(view)
    view.dtype.value = "f16"
    assert view.wait().empty
    assert "has no f16" in view.error
    assert not view.roofline.png


def test_an_upload_is_totalled_and_a_bad_one_is_named():
    view = lab.widgets.model([lab.Problem(3, 5, 7)])
    view.wait()
    assert "exhaustive_gpu lacks 1 of the 1 shapes" in view.error
    upload(view, "mine.csv", "Name;M;N;K\n<b>a;49;320;960\nb;49;320;960\nc;3;5;7\n")
    rows = view.frame
    assert view.totals["heuristic_us"][0] == 2 * rows.loc[rows["acl_choice"], "time_us"].item()
    assert "2 of the 3 layers" in view._headline.value
    assert "&lt;b&gt;a" in view.worth.value
    assert_reproduced(view)
    upload(view, "mine.csv", "m,n,k\n1,x,3\n")
    assert view.error.startswith("mine.csv: line 2")
    assert view.frame.empty
    assert not view.worth.value
