"""Format version 1. Every later release must open it, so nothing here follows another module."""

import sqlite3
from collections.abc import Iterable

APPLICATION_ID = int.from_bytes(b"MGLb", "big")
FORMAT_VERSION = 1

# Cells that many rows share are kept once, in a table of their own: loading costs by the cell.
SHARED = {
    "setup": {"device": "TEXT", "driver": "TEXT", "protocol": "TEXT"},
    "problem": {
        **dict.fromkeys(("m", "n", "k", "batch"), "INTEGER"),
        "dtype": "TEXT",
        "rhs_constant": "INTEGER",
        "op": "TEXT",
        **dict.fromkeys(("adj_lhs", "adj_rhs", "bias"), "INTEGER"),
        "activation": "TEXT",
    },
    "kernel": {"kernel_hash": "TEXT", "config": "TEXT"},
    "label": {
        "name": "TEXT",
        "count": "INTEGER",
        "target": "TEXT",
        "release": "TEXT",
        "acl_choice": "INTEGER",
    },
    "outcome": {
        **dict.fromkeys(("status", "reason", "stopped_by", "emulated", "governor"), "TEXT"),
        "throttled": "INTEGER",
    },
}
OWN = {
    **dict.fromkeys(("time_us", "time_p20_us", "time_p80_us"), "REAL"),
    "samples": "INTEGER",
    **dict.fromkeys(("prepare_us", "build_s", "clock_mhz", "temperature_c"), "REAL"),
    "launches": "TEXT",
    "measured_at": "TEXT",
}
KEY_TABLES = ("setup", "problem", "kernel")
KEY_COLUMNS = [name for table in KEY_TABLES for name in SHARED[table]]
COLUMNS = [*(name for columns in SHARED.values() for name in columns), *OWN]


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"[{name}]" for name in names)


def matching(names: Iterable[str]) -> str:
    return " AND ".join(f"[{name}] IS ?" for name in names)


def create_tables(connection: sqlite3.Connection) -> None:
    for table, columns in SHARED.items():
        connection.execute(
            f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, {_declared(columns)},"
            f" UNIQUE ({listed(columns)}))"
        )
    links = ", ".join(f"{table} INTEGER NOT NULL REFERENCES {table}" for table in SHARED)
    connection.execute(
        f"CREATE TABLE measurement (id INTEGER PRIMARY KEY, {links}, {_declared(OWN)},"
        f" UNIQUE ({listed(KEY_TABLES)}))"
    )
    joins = " ".join(f"JOIN {table} ON {table}.id = measurement.{table}" for table in SHARED)
    connection.execute(f"CREATE VIEW results AS SELECT {listed(COLUMNS)} FROM measurement {joins}")
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _declared(columns: dict[str, str]) -> str:
    return ", ".join(f"[{name}] {kind}" for name, kind in columns.items())
