"""ACL 52.5: its names, its rules and the worked examples of its specification."""

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.heuristics import ask, normalise_release, resolve_target

G1 = DeviceInfo(
    name="Mali-G1-Ultra",
    extensions=frozenset({"cl_khr_fp16", "cl_arm_matrix_multiply", "cl_khr_image2d_from_buffer"}),
    pitch_align=64,
    has_mmul_f16=True,
)
FLAGS = {"i": "rhs_interleave", "t": "rhs_transpose", "img": "rhs_image"}


def only_rhs(m0, n0, k0, h0, flags=""):
    set_flags = {FLAGS[flag]: True for flag in flags.split()}
    return lab.config("reshaped_only_rhs", m0=m0, n0=n0, k0=k0, h0=h0, **set_flags)


def mmul(n0, suffix=""):
    return lab.config(f"reshaped_only_rhs_mmul{suffix}", m0=4, n0=n0, rhs_image=True)


BIG, ONLY_I = (196, 256, 2304), only_rhs(4, 8, 4, 32, "i")
F32, F16 = only_rhs(4, 4, 4, 2, "i img"), only_rhs(4, 4, 8, 4, "i img")
WIDE = only_rhs(4, 4, 8, 128, "i img")
# The device, its facts, the problem, the choices of 24.11 and 52.5, and whether 52.5 then fails.
EXAMPLES = [
    ("G715", (1, 0), "f32", BIG, mmul(4), mmul(4), False),
    ("G715", (0, 0), "f32", BIG, mmul(4), F32, False),
    ("G715", (1, 0), "f16", BIG, mmul(4), F16, False),
    ("G720", (1, 0), "f32", BIG, F32, mmul(4), False),
    ("G720", (1, 0), "f32", (64, 256, 2304), *[only_rhs(2, 4, 8, 2, "t img")] * 2, False),
    ("G720", (1, 0), "f16", BIG, ONLY_I, F16, False),
    ("G725", (1, 0), "f16", BIG, "reshaped", mmul(8), False),
    ("G925", (1, 0), "f16", (49, 1024, 512), WIDE, mmul(8), False),
    ("G925", (1, 0), "f16", (48, 1024, 512), WIDE, only_rhs(4, 4, 8, 32, "i img"), False),
    ("G925", (1, 0), "f16", (3136, 24, 96), only_rhs(4, 8, 4, 3, "i"), mmul(4), False),
    ("G1-Ultra", (1, 1), "f16", (12544, 32, 28), only_rhs(2, 8, 8, 4, "i"), mmul(8, "_f16"), False),
    ("G1-Ultra", (1, 1), "f16", BIG, ONLY_I, mmul(8, "_f16"), True),
    ("G1-Ultra", (1, 1), "f16", (12544, 32, 27), only_rhs(2, 8, 8, 4, "i"),
     only_rhs(6, 4, 8, 4, "i img"), False),
    ("G57", (0, 0), "f16", (1, 1000, 1280), only_rhs(1, 2, 8, 500, "i t"), only_rhs(1, 2, 4, 500),
     False),
    ("G57", (0, 0), "f16", BIG, ONLY_I, only_rhs(4, 8, 1, 4, "i img"), True),
    ("LODX", (0, 0), "f32", BIG, F32, F32, False),
    ("LODX", (0, 0), "f16", BIG, ONLY_I, mmul(8), True),
    ("G610", (0, 0), "f16", BIG, F16, F16, False),
]  # fmt: skip


@pytest.mark.parametrize("example", EXAMPLES, ids=map(str, range(1, 19)))
def test_a_worked_example(example):
    model, (has_mmul, has_f16), dtype, shape, old, new, fails = example
    problem, facts = lab.Problem(*shape, dtype=dtype), {"mmul": has_mmul, "mmul_f16": has_f16}

    before = lab.decide(problem, f"Mali-{model}", "24.11", **facts).config
    after = lab.decide(problem, f"Mali-{model}", "52.5", **facts)

    assert old in (before, before.family)
    assert after.config == new
    assert ("fails validation" in " ".join(f.sentence for f in after.failures)) == fails
    if (model, has_mmul) != ("G715", 0):  # every other example has that GPU's usual facts
        assert lab.decide(problem, f"Mali-{model}", "52.5").config == new


@pytest.mark.parametrize(
    ("config", "shape", "grid", "image"),
    [
        (mmul(4), BIG, (256, 13, 1), None),
        (mmul(8), BIG, (128, 13, 1), (18432, 8)),
        (mmul(8), (49, 1024, 512), (512, 4, 1), (4096, 32)),
        (mmul(4), (3136, 24, 96), (32, 196, 1), None),
        (mmul(8, "_f16"), (12544, 32, 28), (16, 784, 1), None),
        (mmul(8, "_f16"), (49, 37, 8), (32, 4, 1), (64, 2)),
    ],
)
def test_the_examples_launches(config, shape, grid, image):
    plan = config.plan(Job(lab.Problem(*shape, dtype="f16")), G1)
    _, height, elements = plan.buffer("packed_b").shape
    assert plan.launches[-1].global_size == grid
    assert image in (None, (elements // 4, height))
    assert not plan.emulated


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("Mali-G610 r0p0", "g610", "g610"),
        ("Mali-LODX r0p0", "valhall", "fifthgen"),
        ("Mali-TODX", "valhall", "midgard"),
        ("Mali-T860", "midgard", "midgard"),
        ("Mali-G78AE", "g78ae", "g78ae"),
        ("Mali-G720-Immortalis MC12", "g720", "g720"),
        ("Immortalis-G720", "midgard", "g720"),
        ("Mali-G725 MC7", "g72", "fifthgen"),
        ("Mali-G625 MC2", "valhall", "fifthgen"),
        ("Mali-G925-Immortalis MC12 r0p1", "valhall", "fifthgen"),
        ("Mali-G1-Ultra MC12 r0p1", "valhall", "g1"),
        ("Mali-G1", "valhall", "fifthgen"),
        ("mali-g610", "midgard", "fifthgen"),
        ("NVIDIA H200", "midgard", "fifthgen"),
    ],
)
def test_device_names_are_read_as_acl_reads_them(name, old, new):
    found = [ask("targets", release=r, device_name=name)["target"] for r in ("24.11", "52.5")]
    assert found == [old, new]


@pytest.mark.parametrize(
    ("typed", "old", "new"),
    [
        ("Immortalis-G715", "g715", "g715"),
        ("Arm Immortalis G720 MC12", "g720", "g720"),
        ("Mali G610", "g610", "g610"),
        ("malig52", "g52", "g52"),
        ("G925", "valhall", "fifthgen"),
        ("g725", "g72", "fifthgen"),
        ("g1", "valhall", "g1"),
        ("mali g1-ultra", "valhall", "g1"),
        ("5th Gen", "fifthgen", "fifthgen"),
    ],
)
def test_targets_are_read_as_people_type_them(typed, old, new):
    assert [resolve_target(typed), resolve_target(typed, "52.5")] == [old, new]


def test_later_releases_are_accepted_with_a_warning():
    assert normalise_release("v52.5.0") == "52.5"
    assert normalise_release("v24.11.1") == "24.04"
    with pytest.warns(UserWarning, match="53.2 is taken to have the rules of 52.5. That is not"):
        assert normalise_release("v53.2.0") == "52.5"
    with pytest.raises(ValueError, match="unknown ACL release"):
        normalise_release("25.02")


def test_an_explanation_says_what_is_not_confirmed_and_what_lodx_is():
    def explained(target, release):
        return " ".join(str(lab.decide(lab.Problem(*BIG, dtype="f16"), target, release)).split())

    assert "not confirmed for f16" in explained("g1", "52.5")
    assert "not confirmed" not in explained("g610", "52.5") + explained("g715", "24.11")
    assert "RK3588's older driver calls its Mali-G610" in explained("Mali-LODX r0p0", "24.04")
    assert "use the release 52.5" in explained("g925", "24.04")


@pytest.mark.parametrize("target", ["g610", "g710", "g77", "g78", "g76", "g52", "t800"])
@pytest.mark.parametrize("dtype", ["f32", "f16", "u8"])
def test_the_other_targets_keep_their_rules(target, dtype):
    for problem in set(lab.workload("resnet50", dtype)):
        assert lab.decide(problem, target, "52.5").config == lab.decide(problem, target).config


def mlgo_file(tmp_path, target):
    path = tmp_path / "own.mlgo"
    path.write_text(
        "<header>\ngemm-version, [1,2,1]\nip-type, gpu\n</header>\n<heuristics-table>\n"
        f"0, {target}, 4, f32, best-performance, static, gemm-type, [m,n,k,b]\n"
        f"1, {target}, 4, f32, best-performance, static, gemm-config-reshaped-only-rhs, [m,n,k,b]\n"
        "</heuristics-table>\n<heuristic, 0>\nl, 0, gemm-type, reshaped-only-rhs\n</heuristic>\n"
        "<heuristic, 1>\nl, 0, gemm-config-reshaped-only-rhs, [3,2,8,1,0,0,0]\n</heuristic>\n"
    )
    return lab.formats.read_mlgo(path)


def test_no_file_can_address_an_unknown_gpu(tmp_path):
    file, problem = mlgo_file(tmp_path, "fifthgen"), lab.Problem(32, 64, 64)
    assert lab.decide(problem, "fifthgen", "24.11", file).config == only_rhs(3, 2, 8, 1)

    decision = lab.decide(problem, "g925", "52.5", file)

    assert decision.config == lab.decide(problem, "g925", "52.5").config
    assert "No MLGO file can address" in str(decision)
    with pytest.warns(UserWarning, match="never use it. No MLGO file can address"):
        lab.formats.mlgo_text(file, "g925", release="52.5")


def test_a_file_for_a_g720_can_fail_in_the_current_release_until_it_is_written_again(tmp_path):
    file, problem = mlgo_file(tmp_path, "g720"), lab.Problem(*BIG)
    assert lab.decide(problem, "g720", "24.11", file).config == only_rhs(3, 2, 8, 1)
    with pytest.raises(lab.Unsupported, match="ACL fails with"):
        lab.decide(problem, "g720", "52.5", file)

    with pytest.warns(UserWarning, match="keeps its own MMUL kernel"):
        lab.formats.write_mlgo(file, tmp_path / "new.mlgo", "g720", release="52.5")

    renewed = lab.formats.read_mlgo(tmp_path / "new.mlgo")
    assert lab.decide(problem, "g720", "52.5", renewed).config == mmul(4)
    assert lab.decide(lab.Problem(64, 64, 64), "g720", "52.5", renewed).config.m0 == 3
