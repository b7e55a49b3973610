import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.formats import shapes_csv, workload_names
from mali_gemm_lab.formats.shapes import reader

TWO = [lab.Problem(49, 320, 1960), lab.Problem(197, 196, 64, 12)]


@pytest.fixture
def read(tmp_path):
    def read(text, **keywords):
        path = tmp_path / "shapes.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return lab.workload(path, **keywords)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "49,320,1960,1\n197,196,64,12",
        "```csv\n49,320,1960,1\n197,196,64,12\n```\n",
        "My net\n# from a run, on Monday\n49;320;1960\n#1;2;3\n197;196;64;12\n",
        "\ufeffM;N;K;B\r\n49;320;1 960;1\r\n;;;\r\n\r\n197;196;64,0;12\r\n",
        "Net 2, layers\n\n K \tnote\tBatch\tn\tm\r1960\ta, b\t\t320\t49\r64\t\t12\t196\t197\r",
        'm, n, k, batch,\n49, 320, "1,960", 1,\nm, n, k, batch,\n197, 196, 64.0, 12,\n',
        "name,m,n,k,b\n#1,49,320,1960,1\n# attention\n#2,197,196,64,12\n",
    ],
)
def test_files_as_people_save_them(read, text):
    assert read(text) == TWO


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("m,n,k\n\n1,2b,3", r"line 3, column 2 \(n\): '2b'"),
        ("m,n,k\n1,2", r"line 2, column 3 \(k\): the cell is empty"),
        ("m,n,k\n1,2,0", r"column 3 \(k\).*out of range"),
        ("m;n;k\n1.000;2;3", "'1.000' is not a whole number"),
        ("m,n,k\n1.25E+04,2,3", "not a whole number"),
        ("m,n,k,dtype\n1,2,3,f64", "line 2, column 4.*unknown dtype"),
        ("m,n,k,adj_lhs\n1,2,3,1", "line 2.*matmul"),
        ("m,n,k\n1,2,3,4", "line 2 has more than 3 cells"),
        ("m,n,k,M\n1,2,3,4", "two columns give m"),
        ("1,2,3\nm,n,k\n4,5,6", "line 1: a shape stands above"),
        ("4o,2,3,1\n4,5,6,1", "line 1, column 1"),
        ("4,5,6,1\n#DIV/0!,2,3,1", "line 2, column 1"),
        ("rows,depth,cols\n1,2,3", "line 1: this header lacks"),
        ("1,2,3,4,5", "5 cells and no header"),
        ('m,n,k,name\n1,2,3,"a\n4,5,6,b\n', "line 2.*quote"),
        ("name,m,n,k\na,1,2,3\nb,1,2,3\nTotal,2,4,6", "line 4 is the total"),
        ("note,m,n,k,bias\na,1,2,3,1\nb,1,2,3,1\nSum,2,4,6,2", "line 4 is the total"),
        ("m,n,k\n", "no shapes"),
        ("", "no shapes"),
        ("m,n,k\n1,2,3".encode("utf-16"), "UTF-8"),
    ],
)
def test_nothing_is_guessed_or_dropped(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_limits(read, monkeypatch):
    with pytest.raises(ValueError, match="limit of 16 MiB"):
        read("1,2,3\n" * 3_000_000)
    monkeypatch.setattr(reader, "MAX_PROBLEMS", 2)
    with pytest.raises(ValueError, match="limit of 2"):
        read("1,2,3\n" * 3)


def test_printed_shapes_read_back_with_every_field(read):
    problems = [
        lab.Problem(1, 2, 3, dtype="s8", bias=True, activation="lu_brelu(a=6,b=-1)", name="=a,\nb"),
        lab.Problem(4, 5, 6, 7, op="matmul", adj_lhs=True, adj_rhs=True),
    ]
    found = read(shapes_csv(problems))
    assert found == problems
    assert [problem.name for problem in found] == ["=a,\nb", None]


def test_fields_at_their_default_are_not_printed():
    assert shapes_csv(lab.workload("1x2x3")) == "name,m,n,k,batch\n,1,2,3,1\n"
    assert shapes_csv(lab.workload("1X2x3x4", "u8")) == "name,m,n,k,batch,dtype\n,1,2,3,4,qasymm8\n"


def test_built_in_workloads_keep_repeats_and_know_attention():
    assert all(lab.workload(name) for name in workload_names())
    mobilenet = lab.workload("mobilenet_v2")
    assert (len(mobilenet), len(set(mobilenet))) == (36, 21)
    varying = [p for p in lab.workload("bert_base_seq128", dtype="f16") if not p.rhs_constant]
    assert [(p.batch, p.dtype) for p in varying] == [(12, "f16")] * 24


@pytest.mark.parametrize(
    ("source", "keywords", "message"),
    [
        ("mobilenet", {}, "did you mean mobilenet_v2"),
        ("absent.csv", {}, "cannot read absent.csv"),
        ("4x4", {}, "MxNxK"),
        ("4x-1x4", {}, "n=-1"),
        ("book.xlsx", {}, "CSV"),
        ("resnet50", {"dims": {"seq": 8}}, "no dynamic dimensions: leave out seq"),
        (42, {}, "not a path"),
    ],
)
def test_bad_sources(source, keywords, message):
    with pytest.raises(ValueError, match=message):
        lab.workload(source, **keywords)


@pytest.mark.parametrize(
    ("title", "field"), [("bacth", "batch"), ("Type", "dtype"), ("rhs const", "rhs_constant")]
)
def test_a_misspelt_column_is_pointed_out(read, title, field):
    with pytest.warns(UserWarning, match=f"columns: 'note', '{title}'; for {field}, rename"):
        assert read(f"m,n,k,note,{title}\n1,2,3,a,4\n") == [lab.Problem(1, 2, 3)]


def test_an_unknown_column_is_named(read):
    with pytest.warns(UserWarning, match="ignored columns: 'colour'$"):
        assert read("m,n,k,colour\n1,2,3,red\n") == [lab.Problem(1, 2, 3)]


@pytest.mark.filterwarnings("error")
def test_notes_and_measurements_are_ignored_quietly(read):
    text = "m,n,k,batch,batch2,m0,time_us,notes,latency (ms),gflops\n1,2,3,4,5,6,7,8,9,10\n"
    assert read(text) == [lab.Problem(1, 2, 3, 4)]
