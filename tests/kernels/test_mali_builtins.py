"""The programs that a Mali would be given compile, and call its builtins."""

import re
import subprocess

import pytest

import mali_gemm_lab as lab
from tests.support.acl_limits import ALLOWED, F16_MMUL, example_problem
from tests.support.malis import ARM_DOT, ARM_DOT_ACC, KHRONOS_DOT, MMUL, NEWEST, mali, plan_for
from tests.support.runtimes import tool

# Only the overloads that ACL uses, so that a call with other types fails.
DECLARATIONS = {
    MMUL: [
        "float arm_matrix_multiply(float, float, float)",
        "float arm_matrix_multiply(half, half, float)",
        "half2 arm_matrix_multiply_af0(half2, half2, half2)",
        "int arm_matrix_multiply(char4, char4, int)",
        "int arm_matrix_multiply(uchar4, uchar4, int)",
    ],
    KHRONOS_DOT: ["int dot(char4, char4)", "uint dot(uchar4, uchar4)"],
    ARM_DOT_ACC: ["int arm_dot_acc(char4, char4, int)", "uint arm_dot_acc(uchar4, uchar4, uint)"],
    ARM_DOT: ["int arm_dot(char4, char4)", "uint arm_dot(uchar4, uchar4)"],
}
DOT8_CONFIGS = [
    "lowp_native(m0=2,n0=2,k0=3)",
    "lowp_reshaped(m0=2,n0=2,k0=8)",
    "lowp_reshaped_only_rhs(m0=2,n0=3,k0=16)",
]
each_type = pytest.mark.parametrize("second_type", [False, True], ids=["f32_or_u8", "f16_or_s8"])


def prelude(device):
    """What the device's own compiler would declare."""
    lines = ["#pragma OPENCL EXTENSION cl_khr_fp16 : enable"]
    for extension in device.extensions & set(DECLARATIONS):
        lines.append(f"#define {extension} 1")
        lines += [f"__attribute__((overloadable)) {item};" for item in DECLARATIONS[extension]]
    if KHRONOS_DOT in device.extensions:
        lines.append("#define __opencl_c_integer_dot_product_input_4x8bit 1")
    return "\n".join([*lines, "#pragma OPENCL EXTENSION cl_khr_fp16 : disable", ""])


def compiled(source, options, device):
    # clang does not know Arm's extensions, and warns of the pragmas that enable them.
    flags = ["-x", "cl", "-target", "spir64", "-Werror", "-Wno-ignored-pragmas", "-O0"]
    return subprocess.run(
        [tool("clang"), *flags, *options, "-S", "-emit-llvm", "-o", "-", "-"],
        input=prelude(device) + source,
        capture_output=True,
        text=True,
        timeout=120,
    )


def builtins_called(config, second_type, device=NEWEST, **fields):
    """For each launch, the functions that it leaves to the device, with their mangled types."""
    problem = example_problem(
        lab.config(config).family, 20, 20, 32, second_type=second_type, **fields
    )
    plan = plan_for(config, problem, device)
    assert plan.emulated == ()
    called = {}
    for launch in plan.launches:
        result = compiled(launch.program.source, launch.program.options, device)
        assert result.returncode == 0, result.stderr
        assert "addrspace(3)" not in result.stdout, "ACL's kernels use no local memory"
        called[launch.name] = " ".join(re.findall(r"^declare .*@_Z\d+(\w+)", result.stdout, re.M))
    return called


def multiply_calls(*arguments, **fields):
    called = builtins_called(*arguments, **fields)
    return next(calls for name, calls in called.items() if re.search("_mm_|mat_mul", name))


@each_type
@pytest.mark.parametrize("family", [name for name in ALLOWED if name.endswith("mmul")])
def test_mmul(family, second_type):
    operands = (("Dv4_hS_i", "Dv4_cS_i") if "lowp" in family else ("fff", "DhDhf"))[second_type]
    calls = multiply_calls(f"{family}(m0=2,n0=4)", second_type, bias=True)
    assert f"arm_matrix_multiply{operands}" in calls
    assert "barrier" not in calls


@pytest.mark.parametrize("image", [0, 1])
def test_mmul_that_sums_in_f16(image):
    calls = multiply_calls(f"{F16_MMUL}(m0=2,n0=4,rhs_image={image})", True, bias=True)
    assert "arm_matrix_multiply_af0Dv2_DhS_S_" in calls
    assert "barrier" not in calls


@each_type
@pytest.mark.parametrize(
    ("config", "extensions", "builtin"),
    [
        (DOT8_CONFIGS[0], [ARM_DOT], "arm_dot"),
        (DOT8_CONFIGS[1], [ARM_DOT_ACC, ARM_DOT], "arm_dot_acc"),
        (DOT8_CONFIGS[2], [KHRONOS_DOT, ARM_DOT_ACC, ARM_DOT], "dot"),
    ],
)
def test_dot8_in_acls_order_of_preference(config, extensions, builtin, second_type):
    called = builtins_called(config, second_type, mali(*extensions))
    wanted = rf"\b{builtin}Dv4_{'c' if second_type else 'h'}"
    assert sum(bool(re.search(wanted, calls)) for calls in called.values()) == 2  # with row sums


@each_type
def test_khronos_packed_dot_serves_where_the_vector_form_is_missing(second_type):
    problem = example_problem("lowp", 20, 20, 32, second_type=second_type)
    program = plan_for(DOT8_CONFIGS[2], problem, mali(KHRONOS_DOT)).launches[-1].program
    no_vectors = "#undef __opencl_c_integer_dot_product_input_4x8bit\n"
    declared = "int dot_4x8packed_ss_int(uint, uint);\nuint dot_4x8packed_uu_uint(uint, uint);\n"
    result = compiled(no_vectors + declared + program.source, program.options, mali())
    assert result.returncode == 0, result.stderr
    assert f"dot_4x8packed_{'ss_int' if second_type else 'uu_uint'}" in result.stdout


@pytest.mark.parametrize("config", DOT8_CONFIGS[:2])
def test_native_and_reshaped_know_only_arms_dot8_as_in_acl(config):
    assert "arm_dot_acc" in multiply_calls(config, False, NEWEST)


@each_type
@pytest.mark.parametrize(
    "family", ["reshaped", "reshaped_only_rhs", "reshaped_only_rhs_mmul", "matmul_native"]
)
def test_images(family, second_type):
    k0 = 1 if "mmul" in family else 4
    calls = multiply_calls(f"{family}(n0=8,k0={k0},rhs_image=1)", second_type)
    assert ("read_imageh" if second_type else "read_imagef") in calls


@pytest.mark.parametrize("config", ["native(n0=8,k0=4)", "native_v1", "matmul_native(n0=8,k0=4)"])
def test_half_vectors_on_an_opencl_1_2_mali(config):
    midgard = mali(name="Mali-T860", language_option="-cl-std=CL1.2")
    assert "vload8" in (calls := multiply_calls(config, True, midgard, activation="gelu"))
    assert "erfDv8_Dh" in calls


def test_a_builtin_that_the_device_lacks_does_not_compile():
    source = "kernel void k(global float *x) { *x = arm_matrix_multiply(x[0], x[1], x[2]); }"
    assert compiled(source, (), mali(MMUL)).returncode == 0
    assert "arm_matrix_multiply" in compiled(source, (), mali()).stderr
