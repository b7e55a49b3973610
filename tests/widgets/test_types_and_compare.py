import pandas as pd

import mali_gemm_lab as lab
from tests.analysis.made_up import row
from tests.widgets.scripts import assert_reproduced

CONFIG = "native(n0=4,k0=4)"


def upload(side, name, text):
    side.upload.value = [
        {
            "name": name,
            "type": "",
            "size": 0,
            "last_modified": pd.Timestamp(0),
            "content": text.encode(),
        }
    ]


def test_the_recorded_types_are_drawn_with_their_errors_and_stages(no_opencl):
    view = lab.widgets.precision()
    assert_reproduced(view)
    speed, errors, stages = view.pane.figure.axes[1:]
    chosen = view.frame[view.frame["acl_choice"]]
    assert [bar.get_width() for bar in speed.patches] == chosen["gflops"].tolist()
    assert (len(errors.texts), len(stages.patches)) == (9, 12)
    assert "rounding is not a Mali" in view._headline.value

    view.source.menu.value = "Recorded: exhaustive_cpu"
    assert view.wait().empty
    assert "no 8-bit rows" in view.error


def test_two_drivers_in_one_file_go_to_the_two_sides(no_opencl, tmp_path):
    path = tmp_path / "both.csv"
    pd.DataFrame([row(CONFIG, 30), row(CONFIG, 10, driver="2.0")]).to_csv(path)
    view = lab.widgets.compare(path, str(path))
    assert_reproduced(view)
    assert view.frame[["b_driver", "speedup"]].to_numpy().tolist() == [["2.0", 3]]

    view.b.setup.index = 0
    assert view.wait()["speedup"].tolist() == [1]


def test_a_bad_upload_is_named_and_a_good_one_follows(no_opencl):
    view = lab.widgets.compare(pd.DataFrame([row(CONFIG, 30)]))
    assert view.wait()["speedup"].isna().all()
    upload(view.b, "notes.csv", "shopping\nlist\n")
    assert view.wait().empty
    assert view.error.startswith("notes.csv")

    upload(view.b, "notes.csv", pd.DataFrame([row(CONFIG, 60, device="$^$ <b>")]).to_csv())
    assert view.wait()["speedup"].tolist() == [0.5]
    assert not view.error


def test_a_device_is_measured_for_its_side(opencl, tmp_path):
    problem, path = lab.Problem(12, 32, 16), tmp_path / "a.csv"
    pd.DataFrame([row(CONFIG, 30, problem)]).to_csv(path)
    name = lab.device().name
    view = lab.widgets.compare(
        path, name, problems=problem, configs=CONFIG, store=tmp_path / "s.db"
    )
    assert_reproduced(view)
    assert view.frame[["b_device", "b_config"]].to_numpy().tolist() == [[name, CONFIG]]
