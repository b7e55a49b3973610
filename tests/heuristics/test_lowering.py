"""Lowering, against what ACL 24.11 itself did with 3,824 layers on a mock device."""

import csv
import gzip
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.families.support.planning import multiply_launch
from mali_gemm_lab.heuristics.acl.tuner_ids import parse_id
from mali_gemm_lab.measuring.execution import work_sizes

with gzip.open(Path(__file__).parents[1] / "golden/lowering/golden.csv.gz", "rt") as file:
    ROWS = [
        {name: int(cell) if cell.isdigit() else cell or None for name, cell in row.items()}
        for row in csv.DictReader(file)
    ]
INPUTS = list(ROWS[0])[1 : list(ROWS[0]).index("method")]
WITH_PRODUCT = [row for row in ROWS if row["method"] in ("gemm", "winograd", "matmul")]
MOCK = DeviceInfo(
    name="mock", non_uniform_groups=True, max_work_group_size=1024, max_work_item_sizes=(1024,) * 3
)


def test_every_layer_gets_acls_method_product_launch_and_id():
    wrong = []
    for row in ROWS:
        answer = lab.heuristics.ask("lowering", release="24.11", **{n: row[n] for n in INPUTS})
        compared = list(answer) if row["m"] else ["method"]
        if differing := {n: (answer[n], row[n]) for n in compared if answer[n] != row[n]}:
            wrong.append((differing, row))
    assert len(ROWS) == 3824
    assert not wrong, f"{len(wrong)} rows differ, such as {wrong[:3]}"


def test_every_id_reads_back_and_gives_the_launch_that_acl_made():
    for row in WITH_PRODUCT:
        gemm = parse_id(row["tuner_id"])
        assert str(gemm) == row["tuner_id"]
        if (row["images"] > 1 and row["op"] == "conv") or gemm.config.uses_mmul:
            continue  # these ids do not record the images, or the batch
        [problem, *_] = [p for p in gemm.readings() if p.m == row["m"]]
        assert (problem.n, problem.k, problem.batch) == (row["n"], row["k"], row["batch"])
        sizes = work_sizes(multiply_launch(gemm.config, problem), MOCK, 1024)
        assert ["x".join(map(str, size)) for size in sizes] == [row["global"], row["local"]], row


def test_a_3x3_layer_takes_winograd_and_says_why():
    layer = lab.Conv(56, 56, 64, 64, kernel=3, stride=1, padding=1)
    lowered = lab.lower(layer, target="g610")
    problem = lowered.problem
    assert (lowered.method, problem.m, problem.n, problem.k, problem.batch) == (
        "winograd", 196, 64, 64, 36,
    )  # fmt: skip
    assert "196 tiles of 4x4" in " ".join(str(lowered).split())


def test_half_precision_takes_winograd_only_with_fast_math():
    layer = lab.Conv(56, 56, 64, 64, 3, padding="same", dtype="f16", bias=True, activation="relu")
    plain = lab.lower(layer, "g610")
    assert "in f16 it needs fast math" in plain.reason
    assert str(plain.problem) == "3136x64x576 f16, bias, relu, im2col(width=56)"
    assert lab.lower(layer, "g610", fast_math=True).method == "winograd"


def test_images_are_a_batch_and_count_in_the_work():
    im2col = lab.lower(lab.Conv(8, 8, 16, 32, 3, 2, 1, images=3), "g610").problem
    winograd = lab.lower(lab.Conv(8, 8, 16, 32, 3, 1, 1, images=3), "g610").problem
    assert (im2col.m, im2col.batch) == (16, 3)
    assert (winograd.batch, winograd.flops) == (36, 2 * 4 * 32 * 16 * 36 * 3)


def test_only_24_11_and_later_give_the_g78_the_indirect_kernel():
    layer = lab.Conv(640, 640, 3, 16, 3, 2, 1)
    methods = [lab.lower(layer, "g78", release).method for release in ("24.04", "v24.11", "52.5")]
    assert methods == ["direct", "indirect", "indirect"]
    assert lab.lower(layer, "g78").problem is None


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"kernel": 9}, "larger than its input"),
        ({"kernel": (1, 2, 3)}, "has 3 sizes"),
        ({"padding": "valid"}, "not an integer"),
        ({"stride": 0}, "out of range"),
        ({"layout": "hwc"}, "unknown layout"),
    ],
)
def test_a_bad_layer_is_refused(keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.Conv(4, 4, 8, 8, **keywords)


def test_same_padding_puts_the_odd_line_last():
    assert lab.Conv(224, 7, 3, 32, 3, 2, "same").padding == (0, 1, 1, 1)
