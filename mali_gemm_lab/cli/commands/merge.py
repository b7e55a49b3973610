"""Merge stores and CSVs of results into one file, keeping the newest row of each point."""

import sys
from argparse import ArgumentParser, Namespace

from mali_gemm_lab import store
from mali_gemm_lab.core.paths import as_path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a store or a CSV of results")
    parser.add_argument(
        "--out", required=True, help="a CSV file to write, or a store (.db) to create or add to"
    )


def run(arguments: Namespace) -> None:
    from mali_gemm_lab.formats import write_results
    from mali_gemm_lab.store.frames import frame_rows
    from mali_gemm_lab.store.merging import added_columns, names_a_store

    out = as_path(arguments.out)
    frame = store.results(*arguments.files)
    if names_a_store(out):
        with store.Store(out) as merged:
            merged.add_many(frame_rows(frame), keep_newer=True)
        if left_out := added_columns(frame):
            print(
                f"a store has no column {', '.join(left_out)}: merge to a .csv to keep it",
                file=sys.stderr,
            )
    else:
        write_results(frame, out)
    print(f"merged {len(frame):,} rows into {out}", file=sys.stderr)
