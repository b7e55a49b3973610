"""Time loading a large store against pandas.read_sql on one flat table of the same made-up rows.

python benchmarks/store_load.py [--rows 1000000] [--rounds 3] [--folder KEEP_FILES_HERE]
"""

import argparse
import json
import platform
import random
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta, timezone
from itertools import count, islice
from pathlib import Path
from statistics import median

import pandas as pd

import mali_gemm_lab as lab
from mali_gemm_lab.core.result import Result
from mali_gemm_lab.store import Store, results
from mali_gemm_lab.store.tables import COLUMNS

SINGLE_ADDS = 2000


def made_up_rows() -> Iterator[dict[str, object]]:
    """As in a real sweep, every row has its own times, launches and date."""
    blocks = {"m0": list(range(1, 9)), "n0": [2, 3, 4, 8, 16], "k0": [2, 3, 4, 8, 16]}
    configs = list(map(str, lab.space("reshaped_only_rhs", **blocks, h0=[1, 2, 4, 8, 16])))
    setup = {"device": "made-up device", "driver": "made-up driver", "protocol": "v1-warm-auto"}
    labels = {"count": 1, "target": "g76", "release": "24.04", "acl_choice": False}
    rng, when = random.Random(0), datetime(2025, 1, 1, tzinfo=timezone.utc)
    for m in count(1):
        shared = setup | labels | lab.Problem(m, 256, 512).columns() | Result("ok").columns()
        shared |= {"name": f"layer{m}", "kernel_hash": "0123456789abcdef", "stopped_by": "settled"}
        for config in configs:
            time_us, when = rng.uniform(10, 1000), when + timedelta(milliseconds=37)
            yield shared | {
                "config": config,
                "time_us": time_us,
                "time_p20_us": time_us * 0.98,
                "time_p80_us": time_us * 1.02,
                "samples": rng.randrange(5, 50),
                "prepare_us": time_us / 7,
                "build_s": rng.random(),
                "launches": json.dumps({"gemm_reshaped_only_rhs": time_us}),
                "measured_at": when.isoformat(timespec="milliseconds"),
            }


def write_files(store_path: Path, flat_path: Path, rows: int) -> None:
    with Store(store_path) as store:
        store.add_many(islice(made_up_rows(), rows))
    with closing(sqlite3.connect(flat_path)) as flat:
        results(store_path)[COLUMNS].to_sql("results", flat, index=False, chunksize=10_000)


def read_flat(path: Path) -> pd.DataFrame:
    with closing(sqlite3.connect(path)) as flat:
        return pd.read_sql("SELECT * FROM results", flat)


def add_us(path: Path) -> float:
    rows = list(islice(made_up_rows(), SINGLE_ADDS))
    with Store(path) as store:
        start = time.perf_counter()
        for row in rows:
            store.add(row)
        return (time.perf_counter() - start) / len(rows) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the files here, for the next run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        store, flat = (folder / f"{name}-{arguments.rows}.db" for name in ("store", "flat"))
        if not flat.exists():
            write_files(store, flat, arguments.rows)
        sides = {"lab.results": (results, store), "pandas.read_sql": (read_flat, flat)}
        seconds: dict[str, list[float]] = {name: [] for name in sides}
        for _ in range(arguments.rounds):
            for name, (load, path) in sides.items():
                start = time.perf_counter()
                frame = load(path)
                seconds[name].append(time.perf_counter() - start)
                assert len(frame) == arguments.rows
                del frame
        print(f"{platform.machine()}, SQLite {sqlite3.sqlite_version}, pandas {pd.__version__}")
        for name, (_, path) in sides.items():
            took, megabytes = median(seconds[name]), path.stat().st_size / 1e6
            print(f"{name}: {arguments.rows:,} rows in {took:.2f} s, {megabytes:.0f} MB")
        ours, peer = map(median, seconds.values())
        print(f"lab.results is {peer / ours:.2f}x as fast")
        print(f"Store.add: {add_us(Path(scratch) / 'adds.db'):.0f} us a row, mean of {SINGLE_ADDS}")


if __name__ == "__main__":
    main()
