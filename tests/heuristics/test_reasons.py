import itertools
import re

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.errors import Unsupported
from mali_gemm_lab.families.support.descriptions import contrasted, in_words, spelt_out

LIMITS = {
    "at most": float.__le__, "at least": float.__ge__, "over": float.__gt__, "under": float.__lt__,
}  # fmt: skip


@pytest.mark.parametrize("release", ["21.02", "24.04", "52.5"])
def test_the_reasons_are_true_and_name_no_part_of_the_trees(release):
    shapes = [(1, 1000, 1280), (196, 384, 64), (3136, 64, 576), (4096, 4096, 33)]
    kinds = [{}, {"dtype": "f16"}, {"dtype": "u8"}, {"rhs_constant": False}, {"op": "matmul"}]
    checked = 0
    for target, shape, kind in itertools.product(("g52", "g76", "g610", "g715"), shapes, kinds):
        try:
            decision = lab.decide(lab.Problem(*shape, **kind), target, release)
        except Unsupported:
            continue
        said = decision.reasons.removesuffix(" ".join(decision.quirks))
        assert f"M0={decision.config.m0}" in said
        assert not re.search(r"leaf|tree|r_[mn]|workload|_mod_|valhall_|0x0x0", said), said
        assert not re.search(r"but at most [\d,.]+ but|over [\d,.]+ (but|and) not 1\b", said), said
        for limits, value in re.findall(r" is ([a-z][\w ,.+-]*?) \(it is ([\d,.-]+)\)", said):
            for word, limit in re.findall(f"({'|'.join(LIMITS)}) ([\\d,.e+-]*\\d)", limits):
                figures = (float(text.replace(",", "")) for text in (value, limit))
                assert LIMITS[word](*figures), said
                checked += 1
    assert checked > 50


def test_a_config_is_shown_with_all_its_blocks_and_still_reads_back():
    config = lab.config("reshaped_only_rhs(n0=8,rhs_image=1,lws=0x0x0)")
    assert spelt_out(config) == "reshaped_only_rhs(m0=1,n0=8,k0=2,rhs_image=1,lws=0x0x0)"
    assert lab.config(spelt_out(config)) == config
    assert in_words(config).endswith("M0=1, N0=8, K0=2, B as an image and the driver's local size")
    assert contrasted(config, lab.config(config, rhs_image=False)) == (
        "M0=1, N0=8, K0=2 and B as an image",
        "M0=1, N0=8, K0=2 and B not as an image",
    )
    _, default = contrasted(config, "reshaped_only_rhs(n0=8,rhs_image=1)")
    assert default.endswith("the kernel's default local size")
    assert in_words("gone(tile=2)") == "gone(tile=2)"
