import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from mali_gemm_lab.backends.opencl import drivers
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.device import DeviceInfo
from mali_gemm_lab.doctor import device_report
from mali_gemm_lab.doctor.checkup import Checkup
from tests.support import runtimes
from tests.support.sysfs import board


def fake_driver(folder, name, on_load=""):
    source, library = folder / f"{name}.c", folder / f"lib{name}.so"
    source.write_text(
        "#include <signal.h>\n#include <stdio.h>\n#include <unistd.h>\n"
        f"__attribute__((constructor)) static void load(void) {{ {on_load} }}\n"
    )
    subprocess.run([runtimes.tool("clang"), "-shared", "-fPIC", source, "-o", library], check=True)
    (folder / f"{name}.icd").write_text(f"{library}\n")
    return library


@pytest.fixture
def doctor(monkeypatch, capsys):
    def run(vendors, *options):
        monkeypatch.setenv("OCL_ICD_VENDORS", str(vendors))
        return main(["doctor", *options]), capsys.readouterr().out

    return run


@pytest.fixture
def own_pocl(pocl):
    """The lab finds it whatever OCL_ICD_VENDORS names."""
    found = [place for place in drivers.places() if re.match("embedded|installed", place.origin)]
    return runtimes.required(found, "a PoCL of the lab's own")


def test_each_broken_entry_is_explained_beside_a_device_that_works(doctor, own_pocl, tmp_path):
    fake_driver(tmp_path, "hollow")
    (tmp_path / "gone.icd").write_text("libgone.so\n")
    (tmp_path / "blank.icd").write_text("")
    (tmp_path / "windows.icd").write_bytes(b"libmali\xff.so\r\n")
    status, out = doctor(tmp_path)
    assert status == 0
    assert f"searched {tmp_path} (OCL_ICD_VENDORS)" in out
    for cause in ("has no OpenCL in it", "does not load: libgone.so", "is empty", "line ending"):
        assert cause in out
    assert re.search(r"mmul +no\n", out)
    assert re.search(r"peak f32 +[\d,.]+ GFLOPS", out)


def test_a_crashing_driver_is_named_and_the_others_are_still_examined(doctor, own_pocl, tmp_path):
    library = fake_driver(tmp_path, "crash", "raise(SIGSEGV);")
    status, out = doctor(tmp_path)
    assert status == 1
    assert "crashes: Segmentation fault" in out
    assert f"No device is usable while {library}" in out
    assert re.search(r"runs +yes", out)


def test_a_hanging_driver_is_stopped(doctor, tmp_path):
    note = f'FILE *f = fopen("{tmp_path}/pid", "w"); fprintf(f, "%d", getpid()); fclose(f);'
    fake_driver(tmp_path, "hang", f"{note} for (;;) pause();")
    status, out = doctor(tmp_path / "hang.icd", "--timeout", "2")
    assert status == 1
    assert "hangs: no answer in 2 s" in out
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path(tmp_path, "pid").read_text()), 0)


def test_no_driver_at_all_exits_with_1(doctor, tmp_path, monkeypatch):
    monkeypatch.delenv("MALI_GEMM_LAB_POCL_HOME")
    status, out = doctor(tmp_path / "missing.icd")
    assert status == 1
    assert "No such file" in out
    assert "No usable device" in out


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("Mali-G52 r1p0", "g52", "g52"),
        ("Mali-G710 MC10 r0p0", "g71: ACL finds G71 in the name, and takes this G710", "g710"),
        ("Mali-LODX r0p0", "valhall: ACL does not know the name LODX", "valhall"),
    ],
)
def test_targets_are_shown_with_their_quirks(name, old, new):
    (_, first), (_, second), (_, current) = device_report.target_rows(DeviceInfo(name=name))
    assert first.startswith(f"target {old}")
    assert second.partition(":")[0] == f"target {new}"
    assert current.partition(":")[0] == f"target {new.replace('valhall', 'fifthgen')}"


def test_a_malis_report_has_mismatches_sensors_and_known_hardware(tmp_path, monkeypatch):
    monkeypatch.setenv("MALI_GEMM_LAB_SYSFS", str(board(tmp_path)))
    info = DeviceInfo(name="Mali-G610 r0p0", extensions=frozenset({"cl_khr_fp16"}))
    checkup = Checkup(info, capabilities={"f16": "gives a wrong answer", "mmul": ""})
    rows = dict(device_report.rows(checkup))
    assert rows["f16"] == "NO, though the driver claims it: it gives a wrong answer"
    assert rows["mmul"].startswith("works, though the driver does not claim it")
    assert rows["sensors"] == "300 MHz, governor simple_ondemand, 46 C"
    assert rows["reported on"].startswith("RK3588")
    assert "not Arm's driver" in rows["note"]
    arms = replace(checkup, info=replace(info, platform="ARM Platform"))
    assert "note" not in dict(device_report.rows(arms))
