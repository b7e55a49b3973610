"""Real faults: killed writers, damaged files, limits on size, rivals."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from mali_gemm_lab.store import Store, results
from tests.support.stored import row, rows

ROOT = Path(__file__).parents[2]
PAGE = 4096
PRELUDE = """
import os, resource, sys
from mali_gemm_lab.store import Store
from tests.support.stored import row, rows
path = sys.argv[1]
"""


def child(script, *arguments):
    command = [sys.executable, "-u", "-c", PRELUDE + script, *map(str, arguments)]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe, text=True)


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.execute(statement)


def overwrite(path, start, size):
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * size)


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE results (time_us)")


def killed_writer(path, then=""):
    script = f"store = Store(path)\nfor r in rows(50): store.add(r)\n{then}\n"
    with child(script + "os.kill(os.getpid(), 9)", path) as writer:
        assert writer.wait() == -signal.SIGKILL


@pytest.fixture
def path(tmp_path):
    with Store(tmp_path / "board.db") as store:
        store.add_many(rows(500))
    return store.path


FAULTS = {
    "newer": (lambda p: execute(p, "PRAGMA user_version = 3"), "version 3.*upgrade"),
    "foreign": (foreign, "another program's.*give another"),
    "text": (lambda p: p.write_text("notes\n" * 500), "not a store.*restore"),
    "one byte": (lambda p: os.truncate(p, 1), "not a store.*restore"),
    "header": (lambda p: overwrite(p, 0, 100), "start is damaged.*restore"),
    "schema": (lambda p: overwrite(p, PAGE - 900, 300), "damaged.*restore"),
    "half": (lambda p: os.truncate(p, p.stat().st_size // 2), "damaged.*restore"),
    "last bytes": (lambda p: os.truncate(p, p.stat().st_size - 9), "damaged.*restore"),
    "table gone": (lambda p: execute(p, "DROP TABLE label"), "damaged.*restore"),
}


@pytest.mark.parametrize("opener", [Store, results])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_file_is_refused_untouched(path, fault, opener):
    spoil, message = FAULTS[fault]
    spoil(path)
    before = contents(path.parent)

    with pytest.raises(ValueError, match=message):
        opener(path)
    assert contents(path.parent) == before


def test_any_overwritten_page_is_found(path):
    sound = path.read_bytes()
    for start in range(PAGE, len(sound), PAGE):
        path.write_bytes(sound)
        overwrite(path, start, PAGE)
        with pytest.raises(ValueError, match="damaged"):
            Store(path)


def test_a_row_without_its_problem_is_not_given_another(path):
    execute(path, "DELETE FROM problem WHERE m = 7")

    with pytest.raises(ValueError, match=r"damaged.*lost its problem"):
        results(path)


def test_a_newer_version_that_is_only_in_the_log_is_refused_untouched(tmp_path):
    killed_writer(tmp_path / "a.db", "store._connection.execute('PRAGMA user_version = 3')")
    before = contents(tmp_path)

    with pytest.raises(ValueError, match="version 3"):
        Store(tmp_path / "a.db")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("suffixes", [("", "-wal"), ("", "-wal", "-shm")])
def test_a_killed_writers_store_is_whole_when_copied_with_its_log(tmp_path, suffixes):
    killed_writer(tmp_path / "a.db")
    copy = tmp_path / "copy"
    copy.mkdir()
    for suffix in suffixes:
        shutil.copy(tmp_path / f"a.db{suffix}", copy)
    before = contents(copy)

    assert len(results(copy / "a.db")) == 50
    assert contents(copy) == before
    with Store(copy / "a.db") as store:
        assert len(store.frame()) == 50


def test_reading_needs_no_right_to_write(path):
    folder = path.parent
    killed_writer(folder / "killed.db")
    for suffix in ("", "-wal"):
        shutil.copy(folder / f"killed.db{suffix}", folder / f"copied.db{suffix}")
    before = contents(folder)
    for file in folder.iterdir():
        file.chmod(0o444)
    folder.chmod(0o555)
    # Root may write anywhere, until it gives up its capabilities.
    script = """
import ctypes
from mali_gemm_lab.store import results
ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)())
print([len(results(f"{path}/{name}.db")) for name in ("board", "killed", "copied")])
try:
    Store(f"{path}/board.db").add(row())
except ValueError as error:
    print(error)
"""
    counts, refusal = child(script, folder).communicate()[0].splitlines()
    folder.chmod(0o755)

    assert counts == "[500, 50, 50]"
    assert "check the permissions" in refusal
    assert contents(folder) == before


@pytest.mark.parametrize(
    "limit",
    [
        "resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, -1))",
        "store._connection.execute('PRAGMA max_page_count = 20')",
    ],
)
def test_a_full_disk_is_a_clear_error_and_loses_no_committed_row(tmp_path, limit):
    script = f"""
store = Store(path)
{limit}
try:
    for stored, r in enumerate(rows(5000)):
        store.add(r)
except ValueError as error:
    print(stored, error)
store.close()
"""
    stored, message = child(script, tmp_path / "a.db").communicate()[0].split(" ", 1)

    assert "disk is full" in message
    assert "free some space" in message
    assert int(stored) > 0
    with Store(tmp_path / "a.db") as store:
        store.add(row(m=9999))
        assert store.frame()["m"].tolist() == [*range(1, int(stored) + 1), 9999]


def test_processes_create_and_fill_the_same_stores_at_once(tmp_path):
    script = """
for turn in range(25):
    print(); input()
    with Store(f"{path}/{turn}.db") as store:
        for r in rows(10, device=sys.argv[2]) + rows(10):
            store.add(r)
"""
    writers = [child(script, tmp_path, name) for name in "abc"]
    for _ in range(25):
        assert [writer.stdout.readline() for writer in writers] == ["\n"] * 3
        for writer in writers:
            print(file=writer.stdin, flush=True)
    for writer in writers:
        writer.communicate()

    assert [writer.returncode for writer in writers] == [0, 0, 0]
    assert {len(results(tmp_path / f"{turn}.db")) for turn in range(25)} == {40}


def test_a_reader_sees_whole_transactions_while_a_writer_comes_and_goes(path):
    script = """
for turn in range(150):
    with Store(path) as store:
        store.add_many(rows(10, device=str(turn)))
"""
    with child(script, path) as writer:
        sizes = []
        while writer.poll() is None:
            sizes.append(len(results(path)))

    assert writer.returncode == 0
    assert sizes == sorted(sizes)
    assert {size % 10 for size in sizes} == {0}
    assert len(results(path)) == 2000


def test_reading_keeps_the_locks_of_a_store_open_in_this_process(path):
    with Store(path) as store:
        store.add(row(m=1001))
        results(path)
        # Were this the only holder of a lock, it would delete the log as it closes.
        child("Store(path).close()", path).communicate()
        store.add(row(m=1002))

        script = "print(Store(path)._connection.execute('SELECT max(m) FROM results').fetchone())"
        assert child(script, path).communicate()[0] == "(1002,)\n"
