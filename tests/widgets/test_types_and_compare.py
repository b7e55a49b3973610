import pandas as pd

import mali_gemm_lab as lab
from tests.analysis.made_up import row
from tests.widgets.files import upload
from tests.widgets.scripts import assert_reproduced

CONFIG = "native(n0=4,k0=4)"


def test_the_recorded_types_are_drawn_with_their_errors_and_stages(no_opencl):
    view = lab.widgets.precision()
    assert_reproduced(view)
    speed, errors, stages = view.pane.figure.axes[1:]
    chosen = view.frame[view.frame["family"] != "lowp_native"]
    assert list(chosen["dtype"][-2:]) == ["f32", "q4"]
    f32_us, q4_us = (chosen["time_us"].to_numpy()[first::2] for first in (9, 10))
    gain = (f32_us / q4_us).prod() ** (1 / 3)
    assert f"4-bit weights runs at {gain:.2f}× the speed of the lab" in view._headline.value
    assert [bar.get_width() for bar in speed.patches] == chosen["gflops"].tolist()
    assert (len(errors.texts), len(stages.patches)) == (15, 12)
    assert "rounding is not a Mali" in view._headline.value
    assert "a typical (RMS) error of" in view._headline.value

    view.shape.value = lab.Problem(49, 160, 960)
    assert set(view.wait()["m"]) == {49}, "the examples go once the user picks a shape"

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
    assert view.wait()["b_device"][0].startswith("NVIDIA")
    assert "Nothing has changed. notes.csv" in view.b.file.message.value

    upload(view.b, "notes.csv", pd.DataFrame([row(CONFIG, 60, device="$^$ <b>")]).to_csv())
    assert view.wait()["speedup"].tolist() == [0.5]
    assert not view.error


def test_two_files_of_one_device_go_by_their_names_and_the_export_opens_again(no_opencl, tmp_path):
    for name, us in (("old.csv", 30), ("new.csv", 10)):
        pd.DataFrame([row(CONFIG, us, name="=fc")]).to_csv(tmp_path / name)
    view = lab.widgets.compare(tmp_path / "old.csv", tmp_path / "new.csv")
    table = view.wait()
    assert "A: old.csv, on Toy CPU\nB: new.csv, on Toy CPU" in view.pane.alt

    other = lab.widgets.compare(tmp_path / "old.csv", tmp_path / "old.csv")
    upload(other.a, "compare.csv", view.csv())
    pd.testing.assert_frame_equal(other.wait(), table, check_dtype=False)
    assert "B runs at 3.00×" in other._headline.value
    assert "saved as compare.csv" in other._message.value


def test_two_files_of_one_name_are_told_apart(no_opencl, tmp_path):
    paths = [tmp_path / folder / "out" / "r.csv" for folder in ("old", "new")]
    for path in paths:
        path.parent.mkdir(parents=True)
        pd.DataFrame([row(CONFIG, 30)]).to_csv(path)
    view = lab.widgets.compare(*paths)
    view.wait()
    assert "A: old/out/r.csv, on Toy CPU\nB: new/out/r.csv, on Toy CPU" in view.pane.alt

    for side in (view.a, view.b):
        upload(side, "r.csv", paths[0].read_text())
    view.wait()
    assert "A: r.csv (upload A), on Toy CPU\nB: r.csv (upload B), on Toy CPU" in view.pane.alt
    view._clicked(view.pane.figure.axes[-1], 0, 0)
    assert "native with M0=1, N0=4 and K0=4" in view.details.value


def test_a_device_is_measured_for_its_side(opencl, tmp_path):
    problem, path = lab.Problem(12, 32, 16), tmp_path / "a.csv"
    pd.DataFrame([row(CONFIG, 30, problem)]).to_csv(path)
    name = lab.device().name
    view = lab.widgets.compare(
        path, name, problems=problem, configs=CONFIG, store=tmp_path / "s.db"
    )
    assert_reproduced(view)
    assert view.frame[["b_device", "b_config"]].to_numpy().tolist() == [[name, CONFIG]]
