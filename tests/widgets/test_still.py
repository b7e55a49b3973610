"""The picture and sentence that a saved notebook keeps."""

from unittest.mock import Mock

import pytest

import mali_gemm_lab as lab
from mali_gemm_lab.widgets.base import still


@pytest.fixture
def handle(monkeypatch):
    handle = Mock()
    monkeypatch.setattr(still, "display", lambda *_, **__: handle)
    monkeypatch.setattr(still, "_DELAY_S", 3600)
    return handle


@pytest.fixture
def view(no_opencl, handle):
    view = lab.widgets.explore(device="exhaustive_gpu")
    view.wait()
    view._stills.display()
    return view


def test_it_is_renewed_as_soon_as_an_update_ends(view, handle):
    view.shape.value = lab.Problem(49, 160, 960)
    view._background.wait()  # `view.wait` would renew it
    assert handle.update.call_args.args[0]["text/plain"] == view._said["headline"]


def test_only_a_reloaded_page_is_told_to_run_the_cell_again(view):
    for page, told in (("first", False), ("first", False), ("reloaded", True)):
        view._page._handle_custom_msg({"page": page}, [])
        view.refresh()
        view.wait()
        assert ("Run the cell again" in view._unsaved.value) == told
