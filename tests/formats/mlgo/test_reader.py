import csv
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.formats.mlgo.reader import parse_mlgo

GOLDEN = Path(__file__).parents[2] / "golden" / "mlgo"
EXPECTED = list(csv.DictReader((GOLDEN / "expected.csv").read_text().splitlines()))
HEADER = "<header>\ngemm-version, [1,2,1]\nip-type, gpu\n</header>\n<heuristics-table>\n"
ROW = "{0}, g{0}, 4, f32, best-performance, static, gemm-type, [m,n,k,b]\n"
TREE = """b, 0, var, m, <=, num, 8.0, 1, 2
l, 1, gemm-type, reshaped-only-rhs
l, 2, gemm-type, reshaped
"""


def text(nodes=TREE, count=1):
    trees = "".join(f"<heuristic, {i}>\n{nodes}</heuristic>\n" for i in range(count))
    return f"{HEADER}{''.join(map(ROW.format, range(count)))}</heuristics-table>\n{trees}"


def kernel(file, m):
    return file.ask("gemm-type", target="g0", dtype="f32", m=m, n=1, k=1, b=1)


def ladder(branches):
    """m = i leaves after i branches."""
    lines = [
        f"b,{2 * i},var,m,<=,num,{i + 1}.0,{2 * i + 1},{2 * i + 2}\n"
        f"l,{2 * i + 1},gemm-type,reshaped\n"
        for i in range(branches)
    ]
    return "".join(lines) + f"l,{2 * branches},gemm-type,reshaped-only-rhs\n"


@pytest.mark.parametrize("row", [row for row in EXPECTED if row["verdict"] == "accept"])
def test_answers_are_those_of_acls_parser(row):
    sizes = {name[0]: int(row[name]) for name in ("m", "n", "k", "batch")}
    file = lab.formats.read_mlgo(GOLDEN / row["file"])
    answer = file.ask(row["kind"], target=row["target"], dtype=row["dtype"], **sizes)
    said = " ".join(map(str, answer)) if isinstance(answer, tuple) else answer or "none"
    assert said == row["answer"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("comment", "line 1: .*no comments"),
        ("duplicate_key", "line 7: a second"),
        ("integer_threshold", "line 9: .*with a dot"),
        ("missing_tree", "line 7: row 1 has no tree"),
        ("shared_leaf", "line 9: node 1 is reached twice"),
        ("short_leaf", "line 9: expected rhs_image"),
    ],
)
def test_files_that_acl_refuses_are_refused_by_line(name, message):
    with pytest.raises(ValueError, match=message):
        lab.formats.read_mlgo(GOLDEN / f"invalid_{name}.mlgo")


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("<header>", "\ufeff<header>", 1),
        ("<header>", "<HEADER>", 1),
        ("ip-type, gpu", "ip-type gpu", 3),
        ("[1,2,1]", "[1,2]", 2),
        ("g0", "0g", 6),
        ("f32", "qasymm8_signed", 6),
        ("[m,n,k,b]", "[m,1]", 6),
        ("8.0", "-1.0", 9),
        ("8.0", "1e-05", 9),
        ("8.0", "8.0f", 9),
        ("<=", "!=", 9),
        ("var, m", "var, batch", 9),
        ("num", "var", 9),
        ("1, 2\n", "1, 3\n", 9),
        ("1, 2\n", "1, 0\n", 9),
        ("b, 0,", "b, 5,", 8),
        ("l, 2,", "l, 1,", 11),
        ("l, 2, gemm-type, reshaped", "l, 2, gemm-config-native, [1,1,1]", 11),
        ("</heuristic>", "l, 3, gemm-type, native\n</heuristic>", 12),
        ("</heuristic>", "</heuristic>\nend", 13),
        ("</heuristic>", "", 11),
        ("<heuristic, 0>", "<heuristic, 1>", 8),
        (TREE, "", 8),
    ],
)
def test_each_fault_names_its_line(old, new, line, tmp_path):
    path = tmp_path / "bad.mlgo"
    path.write_text(text().replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=f"bad.mlgo, line {line}: "):
        lab.formats.read_mlgo(path)


@pytest.mark.parametrize(
    ("old", "new"), [("\n", "\r\n"), ("\n", ",,"), (", ", "\n\t"), ("8.0, 1, 2", "8. 1 2")]
)
def test_separators_that_acl_accepts(old, new):
    file = parse_mlgo(text().replace(old, new))
    assert (kernel(file, 8), kernel(file, 9)) == ("reshaped-only-rhs", "reshaped")


def test_sizes_and_thresholds_are_float32():
    file = parse_mlgo(text().replace("8.0", "16777216.0"))
    assert (kernel(file, 2**24 + 1), kernel(file, 2**24 + 2)) == ("reshaped-only-rhs", "reshaped")
    past_a_tie = parse_mlgo(text().replace("8.0", "16777217.0000000000000001"))
    assert kernel(past_a_tie, 2**24 + 2) == "reshaped-only-rhs"


def test_huge_numbers_stick_at_the_largest_int():
    source = text(f"l, 0, gemm-type, [{'9' * 5000},0004,1]\n")
    file = parse_mlgo(source.replace("gemm-type", "gemm-config-native"))
    answer = file.ask("gemm-config-native", target="g0", dtype="f32", m=1, n=1, k=1, b=1)
    assert answer == (2147483647, 4, 1)


def test_a_path_past_1001_branches_has_no_answer():
    file = parse_mlgo(text(ladder(49_999)))
    assert (kernel(file, 1001), kernel(file, 1002)) == ("reshaped", None)


def test_limits_on_trees_and_nodes():
    assert kernel(parse_mlgo(text(count=100)), 9) == "reshaped"
    assert kernel(parse_mlgo(text(count=0)), 9) is None
    with pytest.raises(ValueError, match="line 106: more than 100 trees"):
        parse_mlgo(text(count=101))
    with pytest.raises(ValueError, match="more than 100,000 nodes"):
        parse_mlgo(text(ladder(50_000)))


def test_a_deep_tree_is_explained_and_written_again():
    file = parse_mlgo(text(ladder(1500)).replace("g0", "g76"))
    with pytest.warns(UserWarning, match="changing right operand"):
        again = parse_mlgo(lab.formats.mlgo_text(file, "g76"))
    for m in (1, 1001, 1002):
        problem = lab.Problem(m, 8, 8)
        assert again.decide(problem, "g76").config == file.decide(problem, "g76").config
    assert "past ACL's limit" in str(file.decide(lab.Problem(1002, 8, 8), "g76"))
