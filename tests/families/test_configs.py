import pickle

import numpy as np
import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab import families
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.core.job import Job
from mali_gemm_lab.families.support.source import kernel_source

BOARD = DeviceInfo(name="board", kind="other")  # some families refuse a GPU
BUILT_IN = [family for family in families.all_families().values() if family.kernel_files]


def plan(config, *shape, **keywords):
    return families.plan(config, Job.measuring(lab.Problem(*shape, **keywords)), BOARD)


def test_text_form_is_in_table_order_without_defaults():
    config = lab.config("reshaped_only_rhs", lws=(8, 4, 1), rhs_transpose=True, k0=8, h0=1, m0=4)
    assert str(config) == "reshaped_only_rhs(m0=4,k0=8,rhs_transpose=1,lws=8x4x1)"


@pytest.mark.parametrize("family", BUILT_IN, ids=lambda family: family.family)
def test_search_spaces_are_valid_and_read_back_from_text(family):
    space = lab.space(family.family)
    assert space
    for config in space:
        assert not list(config.range_refusals())
        assert lab.config(str(config)) == config
    assert pickle.loads(pickle.dumps(space[-1])) == space[-1]


@pytest.mark.parametrize(
    ("given", "transposes"),
    [
        ({}, (False, True)),
        ({"lhs_transpose": True}, (True, False)),
        ({"rhs_transpose": False}, (True, False)),
        ({"lhs_transpose": True, "rhs_transpose": True}, (True, True)),
        ({"lhs_transpose": False, "rhs_transpose": False}, (False, False)),
    ],
)
def test_a_missing_transpose_is_the_opposite_of_the_other(given, transposes):
    config = lab.config("reshaped", **given)
    assert (config.lhs_transpose, config.rhs_transpose) == transposes
    assert lab.config(str(config)) == config


def test_a_list_is_several_values_and_anything_else_one():
    space = lab.space("native", m0=[1, 2], n0=range(2, 5), k0=4, lws=(8, 4, 1))
    assert [(c.m0, c.n0, c.k0, c.lws) for c in space] == [
        (m0, n0, 4, (8, 4, 1)) for m0 in (1, 2) for n0 in (2, 3, 4)
    ]


@pytest.mark.parametrize(
    ("family", "values", "message"),
    [
        ("reshape", {}, "did you mean reshaped"),
        ("native", {"h0": 2}, "unknown native parameter 'h0'"),
        ("native", {"m0": "4 -DX"}, "not an integer"),
        ("native", {"lws": (8, 4)}, "three sizes"),
        ("native(m0=1,m0=2)", {}, "each parameter once"),
    ],
)
def test_unknown_names_and_unreadable_values_are_errors(family, values, message):
    with pytest.raises(ValueError, match=message):
        lab.config(family, **values)


def test_a_huge_space_is_refused_before_it_is_built():
    with pytest.raises(ValueError, match=r"lab\.tune"):
        lab.space("reshaped", h0=range(1, 10**10), v0=range(1, 10**4))


def test_a_refusal_gives_every_reason():
    config = lab.config("reshaped_only_rhs", m0=9, n0=5, h0=0, rhs_image=True)
    with pytest.raises(lab.ConfigRefused) as refusal:
        plan(config, 8, 8, 8, dtype="u8")
    starts = [reason.split()[0] for reason in refusal.value.reasons]
    assert starts == ["reshaped_only_rhs", "m0=9", "n0=5", "h0=0", "n0=5"]


def test_a_problem_too_large_for_the_device_is_refused():
    with pytest.raises(lab.ConfigRefused, match="the buffer dst needs 16,384 MiB"):
        plan(lab.config("native"), 65536, 65536, 1)


def test_one_build_serves_every_shape_with_whole_columns_that_shrinks_no_block():
    config = lab.config("reshaped_only_rhs", m0=4, n0=4, k0=4, h0=2)
    programs = plan(config, 64, 64, 64).programs
    assert plan(config, 5, 12, 77, 9).programs == programs
    assert plan(config, 3, 64, 64).programs != programs


@pytest.mark.parametrize("family", BUILT_IN, ids=lambda family: family.family)
def test_the_code_hash_covers_every_source_of_a_plan(family):
    planned = plan(family(), 16, 16, 16, dtype=family.dtypes[0], op=family.op)
    assert {p.source for p in planned.programs} <= set(map(kernel_source, family.kernel_files))


def test_a_space_inside_a_number_is_not_closed_up():
    with pytest.raises(ValueError, match="one value"):
        lab.config("native(n0=1 6)")


@pytest.mark.parametrize("kernel", ["a,b", "a b", "a)", ""])
def test_a_name_that_would_not_read_back_is_an_error(kernel):
    with pytest.raises(ValueError, match="not one name"):
        lab.config("native_v1", kernel=kernel)


def test_a_kernel_is_named_in_any_letter_case():
    assert lab.config("native_v1", kernel="GEMM_MM_FLOATING_POINT") == lab.config("native_v1")


def test_a_config_is_the_start_of_another():
    start = lab.config("reshaped", m0=4, lws=(8, 4, 1))
    assert lab.config(start) == start
    assert lab.config(start, lhs_transpose=True) == lab.config(
        "reshaped(m0=4,lhs_transpose=1,lws=8x4x1)"
    )


def test_a_space_takes_the_values_of_a_frames_column():
    column = pd.Series([1, 2, 1], dtype="Int64")
    expected = lab.space("native", m0=[1, 2], n0=4)
    assert lab.space("native", m0=column.unique(), n0=np.array(4)) == expected
    assert lab.space("native", m0=column, n0=np.int64(4)) == expected


@pytest.mark.parametrize(
    ("values", "message"), [((1, 2), r"write \[1, 2\]"), (range(10**30), "limit is 200,000")]
)
def test_values_that_are_no_list_get_a_remedy(values, message):
    with pytest.raises(ValueError, match=message):
        lab.space("native", m0=values)


@pytest.mark.parametrize(
    ("text", "keywords", "message"),
    [
        ("reshaped_only_rhs_mmul(m0=32,n0=16,lws=64x4x1)", {}, "49152 bytes of local memory"),
        ("matmul_lowp_mmul(m0=16,n0=16,lws=64x4x1)", {"op": "matmul", "dtype": "u8"}, "34816 b"),
        ("lowp_reshaped_only_rhs_mmul(lws=64x8x1)", {"dtype": "u8"}, "512 work-items"),
    ],
)
def test_the_mmul_stand_in_is_refused_where_it_cannot_fit(text, keywords, message):
    with pytest.raises(lab.ConfigRefused, match=message):
        plan(lab.config(text), 64, 64, 64, **keywords)
    with_builtin = DeviceInfo(name="board", extensions=frozenset({"cl_arm_matrix_multiply"}))
    job = Job.measuring(lab.Problem(64, 64, 64, **keywords))
    assert families.plan(lab.config(text), job, with_builtin).emulated == ()
