"""Stores of format version 1: read one as it is, or upgrade it before writing to it."""

import sqlite3

from mali_gemm_lab.store import tables

# The columns that version 2 added to each table, and their values in older rows, as SQL.
_ADDED = {
    "problem": {"conv_form": "''"},
    "label": {"mac_share": "NULL", "mac_share_of": "''", "model_layers": "NULL"},
    "outcome": {"speedups": "''"},
}


def _with_added_columns(table: str) -> str:
    added = _ADDED[table]
    cells = (f"{added.get(name, f'[{name}]')} AS [{name}]" for name in tables.SHARED[table])
    return f"SELECT id, {', '.join(cells)} FROM main.{table}"


def present_as_current(connection: sqlite3.Connection) -> None:
    """Temporary views hide the old tables from this connection. The file is not changed."""
    for table in _ADDED:
        connection.execute(f"CREATE TEMP VIEW {table} AS {_with_added_columns(table)}")
    tables.create_results_view(connection, "temp")


def upgrade(connection: sqlite3.Connection) -> None:
    """Call this in a transaction. SQLite cannot widen a UNIQUE key, so the tables are rebuilt."""
    connection.execute("DROP VIEW results")
    # A view that a user added would otherwise stop the rename, while its table is missing.
    connection.execute("PRAGMA legacy_alter_table = ON")
    for table in _ADDED:
        tables.create_shared_table(connection, table, "upgraded")
        connection.execute(f"INSERT INTO upgraded {_with_added_columns(table)}")
        connection.execute(f"DROP TABLE {table}")
        connection.execute(f"ALTER TABLE upgraded RENAME TO {table}")
    tables.create_results_view(connection)
    connection.execute(f"PRAGMA user_version = {tables.FORMAT_VERSION}")
