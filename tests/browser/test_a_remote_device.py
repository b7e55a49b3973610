import re

import pytest
from playwright.sync_api import expect

import mali_gemm_lab as lab
from tests.support import remote_machines, runtimes

pytestmark = pytest.mark.slow


def test_a_typed_address_is_measured_on_after_a_mistake(
    open_notebook, jupyter_home, quick_device, tmp_path
):
    runtimes.required(remote_machines.SSHD.exists(), "sshd")
    with remote_machines.board(tmp_path, quick_device) as board:
        (jupyter_home / "bin/ssh").symlink_to(tmp_path / "bin/ssh")
        notebook = open_notebook("1-explore")
        expect(notebook.status).to_contain_text("Done")
        notebook.choose("Measure on", "Another phone or board…")
        box = notebook.view.get_by_label("Address", exact=True)
        box.fill("ssh://a b")
        box.press("Enter")
        expect(notebook.view).to_contain_text("is not a device's address")
        box.fill(board.address)
        box.press("Enter")
        expect(box).to_be_hidden()
        notebook.enter_size("m", 23)
        expect(notebook.status).to_have_text(re.compile(r"Done: (\d+) of \1 measured"))
        frame = lab.formats.read_results(notebook.download())
        assert set(zip(frame.m, frame.status, strict=True)) == {(23, "ok")}
        assert board.agents()
