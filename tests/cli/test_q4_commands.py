"""A model with 4-bit weights goes through the commands, although ACL has no kernel for it."""

import pytest
from matplotlib.text import Text

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.families.lab_q4 import LEAN_BLOCKS
from mali_gemm_lab.measuring.checking.check import Check, make_inputs
from mali_gemm_lab.ops.defaults import untuned_config
from tests.analysis.made_up import row
from tests.support import q4
from tests.support.malis import mali, plan_for

PROBLEM = lab.Problem(3, 37, 131, 2, dtype="q4", bias=True)
DEVICES = [
    mali(name="Mali-G610 r0p0", compute_units=4),
    DeviceInfo(name="GPU", compute_units=100),
    *(DeviceInfo(name="CPU", kind="cpu", vector_width=width) for width in (4, 8, 16)),
]


def test_a_sweep_is_checked_stored_and_has_no_choice_of_acls(quick_device, tmp_path):
    frame = lab.sweep(
        PROBLEM, q4.CONFIGS[0], target="g610", device=quick_device, store=tmp_path / "s.db"
    )
    lab.formats.write_results(frame, tmp_path / "r.csv")
    for rows in (frame, lab.results(tmp_path / "s.db"), lab.results(tmp_path / "r.csv")):
        assert rows[["dtype", "status", "acl_choice"]].to_numpy().tolist() == [["q4", "ok", False]]


@pytest.mark.parametrize("shape", [(3, 5, 131), (1, 3000, 1000)])
def test_the_check_knows_the_answer_and_notices_one_wrong_weight(shape):
    job = Job.measuring(lab.Problem(*shape, dtype="q4"))
    inputs = make_inputs(job)
    check = Check(job, inputs)
    a, packed, *others = (inputs[name][0] for name in ("a", "b", "scales", "zero_points"))
    packed = packed.reshape(shape[1], -1, 16).copy()
    assert check.fault(q4.by_numpy(a, packed, *others)[None]) == ""
    packed[-1, -1, 0] ^= 1
    assert "differ" in check.fault(q4.by_numpy(a, packed, *others)[None])


def test_only_weights_become_4_bit():
    for target in (None, "g610"):
        problems = lab.workload("smollm2_135m_decode", "q4", target=target)
        assert {(p.dtype, p.rhs_constant) for p in problems} == {("q4", True), ("f32", False)}
    with pytest.raises(ValueError, match="leave out op='matmul'"):
        lab.Problem(1, 1, 1, dtype="q4", op="matmul")


def test_acl_has_no_answer_and_the_commands_say_so(capsys):
    with pytest.raises(lab.Unsupported, match="no kernel for 4-bit weights"):
        lab.decide(PROBLEM, "g610")
    assert main(["explain", "smollm2_135m_decode", "--dtype", "q4", "--target", "g610"]) == 0
    assert "ACL has no kernel for 4-bit" in " ".join(capsys.readouterr().out.split())
    assert main(["tune", "1x8x32", "--dtype", "q4", "--target", "g610", "--mlgo", "h.mlgo"]) != 0
    assert "leave out --mlgo" in capsys.readouterr().err


def test_a_sweep_of_acls_choices_names_what_it_leaves_out(capsys):
    with pytest.warns(UserWarning, match="no choice for 1 of the 2 problems, such as 3x37"):
        lab.sweep([PROBLEM, lab.Problem(2, 2, 2)], [], target="g610", store=":memory:", samples=1)
    assert main(["sweep", "1x8x32", "--dtype", "q4"]) != 0
    assert "such as lab_q4" in capsys.readouterr().err


def test_the_views_time_the_devices_default():
    problem = lab.Problem(1, 16, 64, dtype="q4")
    default = untuned_config(Job(problem), lab.device().info)
    for view in (
        lambda: lab.widgets.model([problem], store=":memory:"),
        lambda: lab.widgets.race(problem, default, store=":memory:"),
    ):
        shown = view()
        rows = shown.wait()
        assert not shown.error
        assert rows[["config", "status"]].to_numpy().tolist() == [[str(default), "ok"]]


def test_a_total_has_the_best_time_and_claims_no_gain():
    rows = [row(c, us, PROBLEM, count=3) for c, us in zip(q4.CONFIGS, (30, 10), strict=False)]
    assert (
        "no gain can be stated in q4. With the best configs found, all 3 layers in q4 take 30"
        in str(lab.gain(rows, "g610"))
    )
    ax = lab.plots.layer_times(rows, "g610")
    assert sorted(bar.get_width() for bar in ax.patches)[-2:] == [0, 30]
    words = " ".join(text.get_text() for text in ax.figure.findobj(Text))
    assert ("3 of 3 layers" in words, "µs in q4" in words) == (True, True)
    with pytest.raises(ValueError, match="export --kernels"):
        lab.learn(rows, "g610")


@pytest.mark.parametrize("device", DEVICES, ids=lambda d: f"{d.name}-{d.vector_width}")
@pytest.mark.parametrize("m", [1, 2, 3, 8, 9, 512])
def test_every_device_has_a_default_and_something_to_search(device, m):
    problem = lab.Problem(m, 4096, 4096, dtype="q4")
    default = untuned_config(Job(problem), device)
    assert default.family == "lab_q4"
    assert (default.group > 1, default.m0 >= min(m, 4)) == (device.kind == "gpu", True)
    searched = [config for config in lab.space("lab_q4") if config.is_promising(problem, device)]
    assert len(searched) >= 4
    if device.is_mali:
        assert {(c.m0, c.n0, c.k0) for c in (default, *searched)} <= set(LEAN_BLOCKS)
        assert plan_for(default, problem, mali(local_memory_bytes=0)).launches
