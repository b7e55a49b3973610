from dataclasses import replace

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.activation import ACTIVATIONS
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.core.plan import Launch, Program
from mali_gemm_lab.core.timing_protocol import TimingProtocol
from mali_gemm_lab.measuring.bench import Bench
from mali_gemm_lab.measuring.checking import check as checking
from mali_gemm_lab.measuring.checking.check import Check, make_inputs
from mali_gemm_lab.measuring.checking.reference import activate
from mali_gemm_lab.measuring.execution import work_sizes
from mali_gemm_lab.measuring.stopping_rule import StoppingRule, spread
from mali_gemm_lab.measuring.trial import calls_per_sample

CONFIG = lab.config("native", m0=4, n0=4, k0=4)


def measure(problem, change=lambda launch: launch):
    device, job = lab.device(), Job.measuring(problem)
    plan = families.plan(CONFIG, job, device.info)
    plan = replace(plan, launches=tuple(map(change, plan.launches)))
    return Bench(device.executor()).measure(job, plan, TimingProtocol(3))


def edited(old, new):
    def change(launch):
        assert old in launch.program.source
        source = launch.program.source.replace(old, new)
        return replace(launch, program=replace(launch.program, source=source))

    return change


@pytest.mark.parametrize("dtype", ["f32", "f16"])
def test_one_dropped_term_in_a_deep_sum_gives_no_time(dtype):
    problem = lab.Problem(8, 8, 4609, dtype=dtype)
    assert measure(problem).status == "ok"
    result = measure(problem, edited("for (; p < k; ++p,", "for (; p < 0; ++p,"))
    assert (result.status, result.time_us) == ("wrong", None)
    assert "64 of 64 checked cells differ" in result.reason


def test_unwritten_cells_are_found():
    result = measure(lab.Problem(8, 8, 8), lambda launch: replace(launch, global_size=(1, 2, 1)))
    assert "dst[0, 0, 4] is NaN or was never written" in result.reason


def test_a_failed_build_gives_the_compilers_words():
    result = measure(lab.Problem(8, 8, 8), edited("int p = 0;", "int p = undeclared_name;"))
    assert result.status == "build_failed"
    assert "undeclared_name" in result.reason


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_no_activation_hides_a_dropped_term(name, dtype):
    activation = lab.Activation(name, 1.5, 0.5)
    job = Job.measuring(lab.Problem(16, 16, 512, dtype=dtype, bias=True, activation=activation))
    inputs, activation = make_inputs(job), job.problem.activation
    a, b = inputs["a"].astype(float), inputs["b"].astype(float)
    right, short = (
        activate(a[..., :k] @ b[:, :k] + inputs["bias"], activation).astype(job.element)
        for k in (512, 511)
    )
    check = Check(job, inputs)
    assert not check.fault(right)
    assert check.fault(short)


@pytest.mark.parametrize("cell", [(0, 0), (299, 150), (150, 299), (299, 299)])
def test_a_sampled_check_covers_every_edge(monkeypatch, cell):
    monkeypatch.setattr(checking, "FULL_CHECK_LIMIT", 0)
    job = Job(lab.Problem(300, 300, 20))
    inputs = make_inputs(job)
    check, dst = Check(job, inputs), inputs["a"] @ inputs["b"]
    assert not check.fault(dst)
    dst[0][cell] += 0.01
    assert f"dst[0, {cell[0]}, {cell[1]}]" in check.fault(dst)


@pytest.mark.parametrize(
    ("local", "non_uniform", "expected"),
    [
        ((0, 0, 0), False, ((10, 6, 1), (0, 0, 0))),
        ((4, 4, 1), False, ((12, 8, 1), (4, 4, 1))),
        ((4, 4, 1), True, ((10, 6, 1), (4, 4, 1))),
        ((16, 1, 1), True, ((10, 6, 1), (0, 0, 0))),
        ((8, 5, 1), True, ((10, 6, 1), (0, 0, 0))),
    ],
)
def test_local_sizes_are_kept_dropped_or_padded_as_in_acl(local, non_uniform, expected):
    launch = Launch("k", Program(""), "k", (), (10, 6, 1), local)
    device = DeviceInfo(name="board", non_uniform_groups=non_uniform)
    assert work_sizes(launch, device, group_limit=32) == expected


def test_spread_agrees_with_numpy():
    samples = np.random.default_rng(0).random(12)
    np.testing.assert_allclose(spread(list(samples)), np.quantile(samples, [0.2, 0.5, 0.8]))


def test_sampling_stops_on_a_low_or_settled_spread_or_the_deadline():
    noisy = [8, 9, 10, 11, 12]
    assert StoppingRule().verdict([10.0] * 5, 50) == "low spread"
    assert StoppingRule().verdict(noisy, 1e6) == "deadline"
    rule = StoppingRule()
    assert [rule.verdict(noisy * n, 100) for n in (1, 2)] == ["", "settled"]


def test_launches_near_the_timers_step_are_batched():
    assert [calls_per_sample(us, 1000) for us in (0, 2, 500)] == [64, 10, 1]


def test_a_device_is_found_by_part_of_a_name_in_any_case():
    default = lab.device()
    assert lab.device(default.platform[1:].swapcase()) is default
    with pytest.raises(lab.NoDevice, match="these are present"):
        lab.device("no such device")
