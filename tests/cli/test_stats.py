import pandas as pd
import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.cli import main
from mali_gemm_lab.compiler.mesa import pool
from tests.support import mesa_stand_in
from tests.support.mesa_reports import FOLDER
from tests.support.mesa_stand_in import CASES, VERSION, replayed

mesa, no_mesa, own_families = mesa_stand_in.mesa, mesa_stand_in.no_mesa, mesa_stand_in.own_families


@pytest.fixture
def stats(capsys):
    def run(*options):
        return main(["stats", *map(str, options)]), *capsys.readouterr()

    return run


def test_the_table_comes_under_its_credit_and_above_its_remarks(mesa, stats):
    status, out, err = stats("64x32x16", "--config", replayed("f32"), "--config", replayed("abort"))
    credit, header, built, crashed, remark = out.splitlines()
    assert (status, err) == (0, "")
    assert credit == (
        "Mesa Panfrost 26.1.6 for the Mali-G610. "
        "These counts come from Mesa's open-source Mali compiler. Arm's driver may differ."
    )
    row = dict(zip(header.split(), built.split(), strict=True))
    assert (row["status"], row["fmas/k"], row["loads/k"], row["spills"]) == ("ok", "8", "1.5", "0")
    assert crashed.split() == ["crashed", *"------", str(replayed("abort"))]
    assert remark.startswith(
        "  1 crashed: Mesa's compiler crashed (Aborted, SIGABRT: export failed)"
    )


def test_a_users_source_is_built_for_each_value_and_written_to_csv(mesa, stats, tmp_path):
    values = f"case={CASES.index('f32')},{CASES.index('spilling')}"
    file = tmp_path / "my figures.csv"
    options = ["--source", FOLDER / "tile.cl", "--set", values, "--set", "K0=4", "--out", file]
    status, out, _ = stats("64x32x16", *options)
    assert (status, out.splitlines()[-1]) == (0, f"Wrote 2 rows to {file}")
    written = pd.read_csv(file)
    assert list(written["fmas_per_k"]) == [2 * 4, 12 * 4]
    assert set(written["compiler_version"]) == {VERSION}


def test_the_disassembly_is_printed_for_each_kernel_that_built(mesa, stats):
    configs = ["--config", replayed("image"), "--config", replayed("rejected")]
    _, out, _ = stats("64x32x16x2", *configs, "--disassembly")
    assert out.startswith(f"{replayed('image')} on 64x32x16x2:\n")
    assert (out.count("TEX_FETCH"), out.count(" on 64x")) == (1, 1)


def test_with_no_config_each_shape_gets_acls_choice_in_one_batch(
    mesa, stats, tmp_path, monkeypatch
):
    shapes = [(1, 1000, 512), (196, 256, 2304), (3136, 64, 64)]
    lines = [",".join(map(str, shape)) for shape in [("m", "n", "k"), *shapes, shapes[0]]]
    (tmp_path / "shapes.csv").write_text("\n".join(lines))
    batches, build_all = [], pool.build_all
    monkeypatch.setattr(pool, "build_all", lambda *a: batches.append(a) or build_all(*a))
    status, out, _ = stats(tmp_path / "shapes.csv", "--target", "Mali-G52")
    assert (status, len(batches)) == (0, 1)
    rows = [line.split() for line in out.splitlines()[2 : 2 + len(shapes)]]
    assert [(row[0], row[-1]) for row in rows] == [
        ("x".join(map(str, shape)), str(lab.decide(lab.Problem(*shape), "g52").config))
        for shape in shapes
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give shapes"),
        ("8x8", "8x8"),
        ("8x8x8", "mali-gemm-lab stats --install"),
        ("8x8x8 --target g710", "g52, g57"),
        ("8x8x8 --timeout 0", "above zero"),
        ("8x8x8 --timeout nan", "timeout"),
        ("8x8x8 --release 1.0", "24.04"),
        ("8x8x8 --family nativ", "native"),
        ("8x8x8 --set m0=4", "--family"),
        ("8x8x8 --family native --set m0", "m0=1,2,4"),
        ("8x8x8 --family native --dtype u8", "--dtype f32"),
        ("8x8x8 --kernel mine", "--source"),
        ("8x8x8 --source absent.cl", "absent.cl"),
        ("8x8x8 --out absent/figures.csv", "make the folder"),
        ("8x8x8 --mirror file:/debian", "--install"),
    ],
)
def test_a_mistake_gets_one_message(no_mesa, stats, options, message):
    status, out, err = stats(*options.split())
    assert (status, out) == (2, "")
    assert err.startswith("mali-gemm-lab: ")
    assert message in err


def test_an_interrupt_does_not_speak_of_a_store(mesa, stats, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr(pool, "build_all", interrupt)
    assert stats("8x8x8") == (130, "", "mali-gemm-lab: interrupted\n")


def test_doctor_says_whether_the_compiler_is_installed(no_mesa, capsys, monkeypatch):
    monkeypatch.setattr("mali_gemm_lab.cli.commands.doctor._show_drivers", lambda *_: [])
    monkeypatch.setattr("mali_gemm_lab.cli.commands.doctor._show_devices", lambda *_: [])

    def said():
        main(["doctor"])
        [line] = [line for line in capsys.readouterr().out.splitlines() if "Mali compiler" in line]
        return line

    assert "not installed" in said()
    assert "mali-gemm-lab stats --install" in said()
    no_mesa.install()
    assert VERSION in said()
