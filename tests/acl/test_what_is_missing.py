"""Where ACL or a compiler is absent, `verify --run` says what to install."""

from mali_gemm_lab.cli import main

RUN = ["verify", "--run", "8x8x8", "--target", "g610", "--acl"]


def test_a_folder_without_acl(tmp_path, capsys):
    assert main([*RUN, str(tmp_path)]) == 2
    assert "mali-gemm-lab setup --acl" in capsys.readouterr().err


def test_no_compiler(tmp_path, monkeypatch, capsys):
    for name in ("arm_compute/runtime/CL/CLScheduler.h", "build/libarm_compute.so"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    monkeypatch.setattr("shutil.which", lambda name: None if "++" in name else name)
    monkeypatch.delenv("CXX", raising=False)
    assert main([*RUN, str(tmp_path)]) == 2
    assert "apt install g++" in capsys.readouterr().err


def test_a_tuner_file_that_only_the_lab_could_read(tmp_path, capsys):
    (path := tmp_path / "sizes.csv").write_text("lws\n\npooling_layer_g610_MP4;1;1;1\n")
    assert main([*RUN, str(tmp_path), "--tuner", str(path)]) == 2
    assert "line 2: ACL would refuse this file" in capsys.readouterr().err


def test_options_for_a_run_need_the_run(capsys):
    assert main(["verify", "acl_tuner.csv", "--tuner", "sizes.csv"]) == 2
    assert "give --run too" in capsys.readouterr().err
