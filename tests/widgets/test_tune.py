from datetime import datetime, timezone

from onnx import TensorProto, helper

import mali_gemm_lab as lab
from mali_gemm_lab.analysis import problem_of
from tests.support.commands import until


def upload(view, name, content):
    file = {"name": name, "type": "", "size": len(content), "content": memoryview(content)}
    view.workload.upload.value = [file | {"last_modified": datetime.now(timezone.utc)}]


def dynamic_model(n, k):
    def tensor(name, shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    weights = helper.make_tensor("w", TensorProto.FLOAT, [k, n], bytes(4 * n * k), raw=True)
    node = helper.make_node("MatMul", ["x", "w"], ["y"], name="<b>dense")
    ends = [tensor("x", ["rows", k])], [tensor("y", ["rows", n])]
    return helper.make_model(helper.make_graph([node], "g", *ends, [weights])).SerializeToString()


def test_dimensions_are_asked_for_and_a_recording_gives_files(no_opencl, tmp_path):
    rows = lab.formats.recorded("exhaustive_gpu").query("batch == 1 and rhs_constant")
    problem = problem_of(rows.loc[(rows["n"] * rows["k"]).idxmin()])
    path = tmp_path / "net.onnx"
    path.write_bytes(dynamic_model(problem.n, problem.k))
    view = lab.widgets.tune(path)
    view.wait()
    assert "give a size to rows" in view.error
    upload(view, "other.onnx", path.read_bytes())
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


def test_stop_ends_a_long_search_and_keeps_its_results(opencl, quick_device, tmp_path):
    where = {"device": quick_device.platform, "store": tmp_path / "store.db"}
    view = lab.widgets.tune([lab.Problem(12, 32, 16, name="$x^$")], budget_s=3600, **where)
    until(lambda: not view.frame.empty or view.error)
    view.stop()
    frame = view.wait(120)
    assert not view.error
    assert f"Stopped: {len(frame)} points" in view.bar.status.value
    assert frame.query("acl_choice")["status"].tolist() == ["ok"]
    assert "report.html" in view.exports.names()
