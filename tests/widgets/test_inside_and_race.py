import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.widgets.panes.faults import compiler_errors
from tests.widgets.scripts import reproduced

SOURCE = """\
kernel void gemm(global const T *a, global const T *b, global T *c, int M, int N, int K) {
    const int i = get_global_id(1), j = get_global_id(0);
    T sum = FAULT == 2;
#if FAULT == 1
    sum = missing;
#endif
    for (int p = 0; p < K; ++p) sum += a[i * K + p] * b[p * N + j];
    c[i * N + j] = sum;
}
"""


def test_every_family_listed_can_be_drawn(monkeypatch):
    view = lab.widgets.inside()
    view.wait()
    monkeypatch.setattr(view.pane, "show", lambda figure: None)
    for family in view.family.options:
        view.family.value = family
        frame = view.wait()
        assert not view.error
        assert f"'{family}(" in view.code
    pd.testing.assert_frame_equal(reproduced(view), frame)


def test_transposing_one_operand_stops_transposing_the_other():
    view = lab.widgets.inside()
    view.controls["lhs_transpose"].value = True
    view.wait()

    assert not view.error
    assert not view.controls["rhs_transpose"].value


def test_a_race_times_the_right_kernel_and_explains_the_others(opencl, tmp_path):
    configs = lab.space(lab.custom_family("entrant", SOURCE), fault=[0, 1, 2])
    view = lab.widgets.race(lab.Problem(12, 32, 16), configs, store=tmp_path / "store.db")
    frame = view.wait()

    assert frame.loc[~frame["acl_choice"], "status"].tolist() == ["ok", "build_failed", "wrong"]
    assert "Line 5: use of undeclared identifier" in view.details.value
    assert "entrant(fault=2) gave a wrong answer" in view.details.value
    bars = [bar.get_width() for bar in view.pane.figure.axes[0].patches]
    assert bars == sorted(frame["gflops"].dropna(), reverse=True)
    assert len(bars) == 2
    assert reproduced(view)["status"].tolist() == frame["status"].tolist()

    [editor] = view.editors
    assert list(editor.errors) == ["5"]
    editor.value = SOURCE.replace("missing", "0")
    view.run()
    assert view.wait()["status"].tolist() == ["ok", "ok", "wrong", "ok"]
    assert not editor.errors

    # As when the cell that holds the source is run again.
    lab.custom_family("entrant", mended := editor.value.replace("FAULT == 2", "0"))
    view.run()
    assert (set(view.wait()["status"]), editor.value) == ({"ok"}, mended)


@pytest.mark.parametrize(
    "log",
    [
        "error: source:2:4: no x",
        "<kernel>:2:4: error: no x\n1 error generated.",
        "1:2:4: error: no x",
    ],
)
def test_each_compilers_errors_point_into_the_source(log):
    assert compiler_errors(log, "{\n\ty=x;\n}") == [(2, "no x", "\ty=x;\n\t  ^")]
