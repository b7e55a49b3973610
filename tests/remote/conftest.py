import os

import pytest

from mali_gemm_lab.backends.remote import device
from mali_gemm_lab.sweeps.local import runner
from tests.support import remote_machines, runtimes


def _reached(machine, monkeypatch):
    for name, value in machine.environment.items():
        monkeypatch.setenv(name, value)
    return machine


def _end_workers():
    for key, (_, kept) in list(runner._runners.items()):
        if kept.info.remote:
            runner._runners.pop(key)[1].close()
    while device._opened:
        device._opened.popitem()[1]._connection.link.close()


@pytest.fixture
def board(tmp_path_factory, monkeypatch, quick_device):
    runtimes.required(remote_machines.SSHD.exists(), "sshd")
    with remote_machines.board(tmp_path_factory.mktemp("board"), quick_device) as found:
        yield _reached(found, monkeypatch)
        _end_workers()


@pytest.fixture
def phone(tmp_path_factory, monkeypatch, quick_device):
    runtimes.required(os.access(remote_machines.ADBD, os.X_OK), "adbd")
    if not remote_machines.can_make_a_network():
        pytest.skip("adbd needs a network namespace, and this machine allows none")
    with remote_machines.phone(tmp_path_factory.mktemp("phone"), quick_device) as found:
        yield _reached(found, monkeypatch)
        _end_workers()


@pytest.fixture(params=["board", "phone"])
def machine(request):
    return request.getfixturevalue(request.param)
