import pytest

from mali_gemm_lab.doctor import probes

# Arm's builtins as their descriptions define them. The lanes' values are read from the input.
STAND_INS = """
#define arm_dot(a, b) dot(convert_float4(a), convert_float4(b))
#define arm_dot_acc(a, b, sum) (arm_dot(a, b) + sum)
#define TERM(j) in[i / 4 * 4 + j] * in[pitch + 4 * j + i % 4]
#define arm_matrix_multiply(a, b, sum) (sum + TERM(0) + TERM(1) + TERM(2) + TERM(3))
"""


@pytest.mark.parametrize("capability", probes.CAPABILITIES)
def test_probes_agree_with_an_honest_driver(device, capability):
    assert (not probes.fault(capability, device)) == probes.claimed(capability, device.info)


@pytest.mark.parametrize("capability", ["dot8 (arm_dot)", "dot8 (arm_dot_acc)", "mmul"])
def test_arms_builtins_pass_only_when_right(quick_device, monkeypatch, capability):
    source = probes.kernel_source("probes.cl")
    monkeypatch.setattr(probes, "kernel_source", lambda file: STAND_INS + source)
    assert probes.fault(capability, quick_device) == ""
    wrong = STAND_INS.replace("float4(b)", "float4(a)").replace("+ TERM(3)", "")
    monkeypatch.setattr(probes, "kernel_source", lambda file: wrong + source)
    assert probes.fault(capability, quick_device) == "gives a wrong answer"
