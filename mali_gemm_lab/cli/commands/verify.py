"""Compare the configs in ACL's CLTuner file with the prediction; prove that an MLGO file works."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import rules

if TYPE_CHECKING:
    import pandas as pd

NOT_CONFIRMED = 1


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="TUNER_FILE", help="the tuner file that ACL saved, such as acl_tuner.csv"
    )
    parser.add_argument("--mlgo", metavar="FILE", help="the MLGO file that ACL was given")
    rules.add_release(parser)
    rules.add_facts(parser)


def run(arguments: Namespace) -> int:
    facts = rules.facts(arguments)
    heuristic = lab.formats.read_mlgo(arguments.mlgo) if arguments.mlgo else None
    table = lab.formats.verify_tuner(arguments.file, heuristic, release=arguments.release, **facts)
    for row in table.itertuples():
        shape = lab.Problem(row.m, row.n, row.k, row.batch, dtype=row.dtype)
        detail = row.note or row.differences
        print(f"line {row.line}: {shape} on {row.target}: {row.verdict}", end="")
        print(f" ({detail})" if detail else "")
        print(f"  ACL ran    {row.acl_config}")
        if row.verdict != "same":
            print(f"  predicted  {row.predicted_config or 'nothing'}")
        if heuristic is not None and row.builtin_config != row.predicted_config:
            print(f"  built in   {row.builtin_config or 'nothing'}")
    counts = ", ".join(f"{n} {verdict}" for verdict, n in table["verdict"].value_counts().items())
    confirmed, conclusion = _of_file(table, arguments.mlgo) if arguments.mlgo else _of_rules(table)
    print(f"\nGEMMs: {counts}. {conclusion}")
    return 0 if confirmed else NOT_CONFIRMED


def _of_rules(table: pd.DataFrame) -> tuple[bool, str]:
    if (table["verdict"] != "differs").all():
        return True, "ACL's built-in rules can explain every one."
    return False, (
        "If ACL loaded an MLGO file, give it as --mlgo; otherwise check --release and --fact."
    )


def _of_file(table: pd.DataFrame, name: str) -> tuple[bool, str]:
    follows = table["follows"]
    proofs = ((follows == "heuristic") & (table["verdict"] == "same")).sum()
    against = (table["verdict"] == "differs").sum()
    stale = "ACL keeps old rows in a tuner file: delete it and run the model again"
    if proofs and not against:
        return True, f"{name} took effect: {proofs} ran a config that only it chooses."
    if proofs:
        return False, f"{name} took effect for {proofs}, but {against} did not follow it. {stale}."
    if (follows == "builtin").any():
        return False, (
            f"{name} did NOT take effect: ACL followed its built-in rules. {stale}; if nothing "
            "changes, check how the file is handed over."
        )
    if against:
        return False, f"Neither {name} nor the built-in rules explain them all: check --release."
    return False, f"Nothing is proved: no row clearly separates {name} from ACL's built-in rules."
