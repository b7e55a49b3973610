"""What ACL's operators do with a file's answers."""

import numpy as np
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.formats.mlgo.reader import parse_mlgo
from mali_gemm_lab.heuristics import decide_many

KINDS = {
    "kernel": "gemm-type",
    "native": "gemm-config-native",
    "only_rhs": "gemm-config-reshaped-only-rhs",
    "reshaped": "gemm-config-reshaped",
}
F32 = lab.Problem(100, 24, 64)
U8, S8 = (lab.Problem(100, 24, 64, dtype=dtype) for dtype in ("u8", "s8"))


def loaded(target="g610", dtype="f32", **leaves):
    rows = trees = ""
    for i, (name, value) in enumerate(leaves.items()):
        rows += f"{i},{target},4,{dtype},best-performance,static,{KINDS[name]},[]\n"
        trees += f"<heuristic,{i}>\nl,0,{KINDS[name]},{value}\n</heuristic>\n"
    header = "<header>,gemm-version,[1,2,1],ip-type,gpu,</header>"
    return parse_mlgo(f"{header},<heuristics-table>,{rows}</heuristics-table>,{trees}", "mine")


def chosen(file, problem=F32, target="g610", **keywords):
    return str(file.decide(problem, target, **keywords).config)


@pytest.mark.parametrize(
    ("leaves", "problem", "said"),
    [
        ({"kernel": "native", "native": [4, 4, 4]}, F32, "discarded"),
        ({"kernel": "reshaped", "dtype": "qasymm8"}, U8, "discarded"),
        ({"kernel": "native", "dtype": "qasymm8"}, S8, "not asked for the kernel"),
        ({"only_rhs": [4, 5, 4, 1, 0, 0, 0]}, F32, "fails validation"),
        ({"only_rhs": [4, 4, 0, 1, 0, 0, 1]}, F32, "fails validation"),
        ({"only_rhs": [4, 4, 4, 1, 0, 0, 0], "dtype": "qasymm8"}, U8, "fails validation"),
        ({"only_rhs": [4, 4, 4, 1, 0, 1, 1], "dtype": "qasymm8"}, U8, "cannot read an image"),
        ({"only_rhs": [4, 4, 4, 1, 0, 0, 1]}, lab.Problem(9, 8, 2**17), "image cannot be had"),
        ({"kernel": "reshaped", "target": "valhall"}, F32, "no gemm-type tree for g610"),
        ({"kernel": "reshaped"}, lab.Problem(8, 8, 8, op="matmul"), "does not consult"),
    ],
)
def test_acl_keeps_its_own_choice_and_the_explanation_says_why(leaves, problem, said):
    decision = loaded(**leaves).decide(problem, "g610")
    assert decision.config == lab.decide(problem, "g610").config
    assert said in " ".join(str(decision).split())


def test_kernel_and_blocks_fall_back_independently():
    file = loaded(kernel="reshaped", reshaped=[5, 4, 4, 1, 1, 0, 0, 0, 0])
    own = lab.heuristics.ask("reshaped", target="g610", dtype="f32", m=100, n=24, k=64, b=1)
    config = file.decide(F32, "g610").config
    assert (config.family, config.m0, config.h0) == ("reshaped", own["m0"], own["h0"])


def test_strips_are_clamped_and_h0_of_zero_depends_on_the_release():
    file = loaded("g76", kernel="reshaped", reshaped=[8, 4, 4, 99, 0, 0, 0, 1, 0])
    assert chosen(file, target="g76") == "reshaped(m0=8,n0=4,k0=4,h0=6,v0=12)"
    assert "clamp v0: 99 -> 12" in str(file.decide(F32, "g76"))
    assert file.decide(F32, "g76", release="21.02").config.h0 == 1


@pytest.mark.parametrize("leaf", [[0, 4, 4, 1, 0, 0, 0], [4, 0, 4, 1, 0, 0, 0]])
def test_a_zero_block_is_an_error(leaf):
    with pytest.raises(lab.Unsupported, match="assertion"):
        chosen(loaded(only_rhs=leaf))


def test_float_native_takes_its_blocks_from_the_reshaped_only_rhs_tree():
    file = loaded(native=[2, 2, 2], only_rhs=[4, 8, 2, 1, 0, 0, 0])
    assert chosen(file, lab.Problem(9, 9, 9, rhs_constant=False)) == "native(m0=4,n0=8,k0=2)"
    file = loaded(kernel="reshaped", only_rhs=[4, 8, 2, 1, 0, 0, 0])
    assert chosen(file, rhs_values_constant=0) == "native(m0=4,n0=8,k0=2)"
    with pytest.raises(lab.Unsupported, match="no fall-back"):
        chosen(loaded(only_rhs=[4, 4, 4, 1, 0, 0, 1]), rhs_values_constant=0)


def test_signed_int8_takes_the_qasymm8_blocks_but_not_the_kernel():
    file = loaded(
        dtype="qasymm8", kernel="native", native=[2, 4, 8], only_rhs=[3, 8, 4, 2, 0, 1, 0]
    )
    assert chosen(file, U8) == "lowp_native(m0=2,n0=4,k0=8)"
    assert chosen(file, S8) == "lowp_reshaped_only_rhs(m0=3,n0=8,k0=4,h0=2)"


def test_mmul_ignores_blocks_yields_to_reshaped_and_fails_on_reshaped_only_rhs():
    blocks = [4, 4, 4, 1, 0, 0, 0]
    assert chosen(loaded("g715", only_rhs=blocks), F32, "g715").startswith("reshaped_only_rhs_mmul")
    off = loaded("g715", kernel="reshaped").decide(F32, "g715")
    assert off.config.family == "reshaped"
    assert "switches MMUL off" in str(off)
    file = loaded("g715", kernel="reshaped-only-rhs", only_rhs=blocks)
    with pytest.raises(lab.Unsupported, match="MMUL"):
        chosen(file, F32, "g715")
    found = decide_many(F32, "g715", heuristic=file, m=[64, 65, 65], k=[64, 64, 63])
    assert found.family.tolist() == ["reshaped_only_rhs", "", "reshaped_only_rhs"]


def test_many_shapes_get_what_each_gets_alone():
    file = loaded(only_rhs=[4, 4, 4, 0, 0, 0, 1])
    n, k = np.array([3, 64, 4096, 4096]), np.array([8, 8, 8, 4096])
    found = decide_many(F32, "g610", heuristic=file, n=n, k=k)
    alone = [
        file.decide(lab.Problem(100, *sizes), "g610").config for sizes in zip(n, k, strict=True)
    ]
    assert [found.configs[i] for i in found.index] == alone
    assert found.h0.tolist()[:3] == [1, 16, 1024]
    assert alone[3] == lab.decide(lab.Problem(100, 4096, 4096), "g610").config
