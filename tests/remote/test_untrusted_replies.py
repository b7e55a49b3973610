"""Whatever a device sends, the lab gives a clear error, and holds little memory."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mali_gemm_lab.backends.remote import link as link_module
from mali_gemm_lab.backends.remote import wire
from mali_gemm_lab.backends.remote.blobs import Blobs
from mali_gemm_lab.backends.remote.facts import listed_devices
from mali_gemm_lab.backends.remote.link import Link
from mali_gemm_lab.backends.remote.sensors import thermal_service_reading
from mali_gemm_lab.core.errors import NoDevice, Unreachable
from mali_gemm_lab.processes.failures import Died


def message(kind, data=b""):
    return wire.HEADER.pack(kind, len(data)) + data


def reply(data):
    return message(wire.Frame.REPLIES, message(0, data))


def link_to(*command):
    return Link(command, lambda said: Unreachable(said.decode(errors="replace")))


def sending(data, folder):
    (folder / "sent").write_bytes(data)
    return link_to("cat", folder / "sent")


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (wire.HEADER.pack(0, 2**31), "2,147,483,648 bytes where 65,536 were the most"),
        (message(0, wire.HEADER.pack(0, 2**31)), "where 12 were the most"),
        (message(9), "unknown kind"),
        (reply(wire.u32(77)), "other bytes than were asked for"),
        (reply(wire.u32(4095) + b"short"), "other bytes than were asked for"),
        (reply(wire.u32(4095) + bytes(8)) * 2, "a reply to no request"),
    ],
)
def test_a_reply_that_cannot_be_true_ends_the_link(data, words, tmp_path):
    link = sending(data, tmp_path)
    with pytest.raises(NoDevice, match=words):
        Blobs(link).read(0, 0, 8)()
    assert not link.is_open


@settings(max_examples=60)
@given(st.lists(st.binary(max_size=24), min_size=30, max_size=30), st.binary(max_size=12))
def test_any_answers_give_a_device_or_a_clear_error(tmp_path_factory, answers, tail):
    data = reply(wire.u32(1)) + b"".join(map(reply, answers[: 26 - len(tail) % 2])) + tail
    try:
        [info] = listed_devices(sending(data, tmp_path_factory.mktemp("x")), "it", "")
    except (NoDevice, Died):
        return
    assert info.name.isprintable()
    assert 1 <= info.compute_units <= 4096


def test_endless_chatter_is_no_greeting():
    assert link_to("yes").greeting() == ({}, False)


def test_silence_is_the_links_fault(monkeypatch):
    monkeypatch.setattr(link_module, "SILENCE_S", 0.2)
    with pytest.raises(Unreachable, match=r"no answer in 0\.2 s"):
        Blobs(link_to(sys.executable, "-c", "import time; time.sleep(60)")).read(0, 0, 8)()


def test_printed_text_cannot_drive_the_terminal(tmp_path, capsys):
    data = message(wire.Frame.PRINTED, b"a\x1b]0;title\x07b\n") + reply(wire.u32(4095) + bytes(8))
    assert Blobs(sending(data, tmp_path)).read(0, 0, 8)() == bytes(8)
    assert capsys.readouterr().out == "a]0;titleb\n"


def test_androids_current_temperatures_are_read_and_not_its_cached_ones():
    dump = (
        "Thermal Status: 2\nCached temperatures:\n\tTemperature{mValue=90.0, mType=1, mName=GPU}\n"
        "Current temperatures from HAL:\n\tTemperature{mValue=61.5, mType=1, mName=GPU}\n"
        "\tTemperature{mValue=70.0, mType=0, mName=BIG}\n"
    )
    assert thermal_service_reading(dump, "gpu") == (None, "", 61.5, True)
    assert thermal_service_reading("Can't find service", "gpu") == (None, "", None, None)
