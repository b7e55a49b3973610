"""The tables of a store. Later releases must open them, so this imports no column list."""

import math
import sqlite3
import struct
from collections.abc import Iterable, Mapping
from typing import Any

APPLICATION_ID = int.from_bytes(b"MGLb", "big")
FORMAT_VERSION = 2

# Cells that many rows share are kept once, in a table of their own: that loads faster.
SHARED = {
    "setup": {"device": "TEXT", "driver": "TEXT", "protocol": "TEXT"},
    "problem": {
        **dict.fromkeys(("m", "n", "k", "batch"), "INTEGER"),
        "dtype": "TEXT",
        "rhs_constant": "INTEGER",
        "op": "TEXT",
        **dict.fromkeys(("adj_lhs", "adj_rhs", "bias"), "INTEGER"),
        "activation": "TEXT",
        "conv_form": "TEXT",
    },
    "kernel": {"kernel_hash": "TEXT", "config": "TEXT"},
    "label": {
        "name": "TEXT",
        "count": "INTEGER",
        "target": "TEXT",
        "release": "TEXT",
        "acl_choice": "INTEGER",
        "mac_share": "REAL",
        "mac_share_of": "TEXT",
        "model_layers": "INTEGER",
    },
    "outcome": {
        **dict.fromkeys(("status", "reason", "stopped_by", "emulated", "governor"), "TEXT"),
        "throttled": "INTEGER",
        "speedups": "TEXT",
    },
}
# A row's numbers are one cell of little-endian doubles, NaN where empty: a column each would
# take Python several times as long to load. `time_us` is a copy, for SQL.
NUMBERS = (
    *("time_us", "time_p20_us", "time_p80_us", "samples"),
    *("prepare_us", "build_s", "clock_mhz", "temperature_c"),
)
TEXTS = ("launches", "measured_at")
OWN = {"numbers": "BLOB", "time_us": "REAL", **dict.fromkeys(TEXTS, "TEXT")}
_PACKED = struct.Struct(f"<{len(NUMBERS)}d")
KEY_TABLES = ("setup", "problem", "kernel")
KEY_COLUMNS = [name for table in KEY_TABLES for name in SHARED[table]]
_SHARED_COLUMNS = [name for columns in SHARED.values() for name in columns]
COLUMNS = [*_SHARED_COLUMNS, *NUMBERS, *TEXTS]
VIEW_COLUMNS = [*_SHARED_COLUMNS, *OWN]


def own_cells(row: Mapping[str, Any]) -> list[object]:
    """A row's cells for the columns of OWN."""
    numbers = _PACKED.pack(*(math.nan if row[name] is None else row[name] for name in NUMBERS))
    return [numbers, row["time_us"], *(row[name] for name in TEXTS)]


def unpacked(numbers: bytes) -> dict[str, float | None]:
    if not isinstance(numbers, bytes) or len(numbers) != _PACKED.size:
        raise sqlite3.DatabaseError("a row has lost its numbers")
    values = zip(NUMBERS, _PACKED.unpack(numbers), strict=True)
    return {name: None if math.isnan(value) else value for name, value in values}


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"[{name}]" for name in names)


def matching(names: Iterable[str]) -> str:
    return " AND ".join(f"[{name}] IS ?" for name in names)


def create_tables(connection: sqlite3.Connection) -> None:
    for table in SHARED:
        create_shared_table(connection, table, table)
    links = ", ".join(f"{table} INTEGER NOT NULL REFERENCES {table}" for table in SHARED)
    connection.execute(
        f"CREATE TABLE measurement (id INTEGER PRIMARY KEY, {links}, {_declared(OWN)},"
        f" UNIQUE ({listed(KEY_TABLES)}))"
    )
    create_results_view(connection)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def create_shared_table(connection: sqlite3.Connection, table: str, name: str) -> None:
    connection.execute(
        f"CREATE TABLE {name} (id INTEGER PRIMARY KEY, {_declared(SHARED[table])},"
        f" UNIQUE ({listed(SHARED[table])}))"
    )


def create_results_view(connection: sqlite3.Connection, schema: str = "main") -> None:
    joins = " ".join(f"JOIN {table} ON {table}.id = measurement.{table}" for table in SHARED)
    connection.execute(
        f"CREATE VIEW {schema}.results AS SELECT {listed(VIEW_COLUMNS)} FROM measurement {joins}"
    )


def _declared(columns: dict[str, str]) -> str:
    return ", ".join(f"[{name}] {kind}" for name, kind in columns.items())
