import mali_gemm_lab as lab
from mali_gemm_lab.heuristics.acl.target_release import TargetRelease
from mali_gemm_lab.plots import html
from mali_gemm_lab.widgets.base import calls
from mali_gemm_lab.widgets.controls.shape_picker import ShapePicker
from mali_gemm_lab.widgets.controls.size_slider import SizeSlider
from mali_gemm_lab.widgets.controls.target_picker import TargetPicker


def test_the_slider_spans_every_size_and_keeps_an_exact_entry():
    size = SizeSlider("m", 196)
    size.entry.value = 12_345
    assert size.value == 12_345
    size.slider.value += 1
    assert size.entry.value == 14_336
    for position, expected in ((0, 1), (size.slider.max, 65_536)):
        size.slider.value = position
        assert size.value == expected


def test_a_preset_sets_the_whole_problem_in_one_change():
    picker, seen = ShapePicker(lab.Problem(5, 6, 7)), []
    picker.offer({"mine": lambda: [lab.Problem(1, 2, 3)]})
    assert picker.value == lab.Problem(5, 6, 7)
    picker.workload.value = "vit_b16"
    picker.observe(lambda change: seen.append(change.new), "value")
    picker.layer.value = next(label for label in picker.layer.options if "scores" in label)
    scores = next(p for p in lab.workload("vit_b16") if p.name.endswith("scores"))
    assert seen == [scores]
    assert picker.sizes["batch"].value == scores.batch
    picker.sizes["k"].value = 3
    assert picker.layer.value is None


def test_an_older_release_says_what_it_takes_the_gpu_for_and_the_gpu_returns():
    rules = TargetPicker("g715")
    rules.release.value = "21.02"
    assert rules.value == TargetRelease("g71", "21.02")
    assert "does not know the Mali-G715, and takes it for a Mali-G71." in rules.remark.value
    rules.release.value = "24.04"
    assert (rules.value, rules.remark.value) == (TargetRelease("g715", "24.04"), "")


def test_a_problems_call_gives_it_back():
    relu = lab.Activation("brelu", 6.0)
    for problem in (
        lab.Problem(1, 2, 3, 4, dtype="f16", rhs_constant=False, activation=relu, name="it's"),
        lab.Problem(1, 2, 3, op="matmul", adj_rhs=True, bias=True),
    ):
        assert eval(calls.problem_call(problem)) == problem


def test_text_stays_text():
    text = "<b>a</b>"
    page = html.paragraph(text) + html.table([[text]], [text]) + html.folded(text, "")
    assert "<b>" not in page + html.preformatted(text)
