"""Addresses, the first use of a machine, and a remedy for everything that can be missing."""

import subprocess
from pathlib import Path

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.backends.remote import agent_build
from mali_gemm_lab.backends.remote.device import RemoteDevice
from mali_gemm_lab.cli import main
from mali_gemm_lab.core.address import Address, as_address
from mali_gemm_lab.core.resources import home
from mali_gemm_lab.sweeps.local import pacer
from tests.support.remote_machines import write_script


def connect(address):
    return RemoteDevice(as_address(address))


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("adb://", Address("adb")),
        (" ADB://R5CT-1#Mali ", Address("adb", "R5CT-1", pick="Mali")),
        ("adb://10.0.0.2:5555", Address("adb", "10.0.0.2:5555")),
        ("ssh://rock5b/", Address("ssh", "rock5b")),
        ("ssh://pi@[fe80::1%eth0]:22#g610", Address("ssh", "[fe80::1%eth0]", "pi", 22, "g610")),
    ],
)
def test_an_address_is_read(text, address):
    assert as_address(text) == address == as_address(str(address))


@pytest.mark.parametrize(
    "text",
    [
        "ssh://", "ssh://-oProxyCommand=x", "ssh://-l@host", "ssh://host;ls", "ssh://$(ls)@host",
        "ssh://host:0", "ssh://host:99999", "ssh://a b", "ssh://host\nls", "adb://-d", "adb://`ls`",
        "usb://1", "ssh://" + "a" * 10**6,
    ],
    ids=lambda text: text[:24],
)  # fmt: skip
def test_what_could_be_an_option_or_a_command_is_refused(text):
    with pytest.raises(ValueError, match="is not a device's address"):
        lab.device(text)
    with pytest.raises(ValueError, match="is not a device's address"):
        lab.sweep(lab.Problem(4, 4, 4), "native", device=text, store=":memory:")


@pytest.mark.parametrize(
    ("listing", "address", "words"),
    [
        ([], "adb://", "adb sees no phone: plug it in"),
        (["A device model:Pixel_7"], "adb://B", r"no phone B.*Pixel 7 \(adb://A\)"),
        (["A device", "B device"], "adb://", "several phones.*adb://A, adb://B"),
        (["A unauthorized usb:1-1"], "adb://", "unlock it, and allow USB debugging"),
        (["A no permissions (missing udev rules?)"], "adb://A", "udev rules"),
        (["-d;ls device"], "adb://", "adb sees no phone"),
    ],
)
def test_a_phone_that_cannot_be_used_has_its_remedy(listing, address, words, tmp_path, monkeypatch):
    lines = "\n".join(["List of devices attached", *listing])
    write_script(tmp_path / "adb", f"echo '{lines}'")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(lab.NoDevice, match=words):
        lab.device(address)


@pytest.mark.parametrize("address", ["adb://", "ssh://board"])
def test_an_absent_program_is_named(address, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(lab.NoDevice, match=f"{address[:3]} is not on PATH: install"):
        lab.device(address)


def test_the_agent_is_copied_once_and_again_when_it_has_changed(board, monkeypatch):
    connect(board.address)
    [first] = (board.cache / "mali-gemm-lab").iterdir()
    inode = first.stat().st_ino
    connect(board.address)
    assert first.stat().st_ino == inode
    monkeypatch.setattr(agent_build, "_source_digest", lambda: b"changed")
    connect(board.address)
    [second] = first.parent.iterdir()
    assert second != first


def test_each_fault_of_a_board_has_its_remedy(board, monkeypatch):
    def fails(words, address=board.address):
        with pytest.raises(lab.NoDevice, match=words):
            connect(address)

    fails("no device of .* matches 'adreno': it has", f"{board.address}#adreno")
    board.export(XDG_CACHE_HOME="/dev/null")
    fails("cannot be copied .*mkdir.*set XDG_CACHE_HOME")
    write_script(board.folder / "small/getconf", "exit 127")
    board.export(PATH=f"{board.folder}/small:/usr/bin:/bin")
    monkeypatch.setenv("MALI_GEMM_LAB_REMOTE_OPENCL", "/absent/libmali.so")
    fails("no OpenCL library that works .*/absent/libmali.so.*install the vendor's")
    (board.folder / "user.pub").write_text("")
    fails("accepts none of your keys.*ssh-copy-id -p")
    board.known_hosts.write_text("")
    fails(f"host key is unknown. Run `ssh -p {board.port} ")
    board.unplug()
    fails("cannot be reached: .*refused. Check its power")


def test_a_phone_without_an_ndk(phone, monkeypatch, tmp_path):
    for name in ("HOME", "MALI_GEMM_LAB_HOME", "ANDROID_NDK_HOME", "ANDROID_NDK_ROOT"):
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(lab.NoDevice, match=r"built with the NDK.*set ANDROID_NDK_HOME"):
        connect("adb://")


def test_two_models_with_one_gpu_are_two_devices(phone):
    first, again = connect("adb://").info, connect(phone.address).info
    (phone.folder / "properties/ro.product.model").write_text("Mini")
    other = connect("adb://").info
    assert (first, first.name) == (again, other.name)
    assert [info.driver.rpartition("; ")[2] for info in (first, other)] == [
        "on Acme G72 Max A1",
        "on Acme Mini A1",
    ]


def test_a_pixels_library_and_sensors(phone, monkeypatch, capsys):
    library = phone.folder / "libOpenCL-pixel.so"
    source = Path(__file__).with_name("pixel_opencl.c")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library], check=True)
    monkeypatch.setenv("MALI_GEMM_LAB_REMOTE_OPENCL", str(library))
    (phone.folder / "properties/thermalservice").write_text(
        "Thermal Status: 3\nCurrent temperatures from HAL:\nTemperature{mValue=71.0, mType=1, m}"
    )
    found = connect("adb://#mali")
    assert (found.name, found.info.is_mali) == ("Mali-G710 r0p0", True)
    assert found.executor().read_sensors()[2:] == (71, True)
    assert "a banner" in capsys.readouterr().out

    (phone.folder / "properties/thermalservice").write_text("Thermal Status: 0")
    monkeypatch.setattr(pacer, "LONGEST_REST_S", 0)  # a busy machine may seem to have slowed
    configs = lab.space("native", m0=2, n0=4, k0=4)
    frame = lab.sweep(lab.Problem(9, 8, 8), configs, device="adb://#mali", store=":memory:")
    assert frame[["target", "status"]].to_numpy().tolist() == [["g710", "ok"]] * 2
    assert [float(path.read_text()) > 0 for path in (home() / "speeds").iterdir()] == [True]


@pytest.mark.slow
def test_doctor_lists_a_phone_and_examines_it(phone, capsys):
    main(["doctor"])
    assert f"{phone.address} is ready" in capsys.readouterr().out.replace(")", "")
    assert main(["doctor", "--device", "adb://"]) == 0
    said = " ".join(capsys.readouterr().out.split())
    for words in (f"address {phone.address}", "runs yes", "on Acme G72 Max", "peak f32"):
        assert words in said
