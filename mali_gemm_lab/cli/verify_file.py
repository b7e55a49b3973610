"""What `verify` prints of a tuner file that ACL saved."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING

import mali_gemm_lab as lab
from mali_gemm_lab.cli.options import rules
from mali_gemm_lab.heuristics.acl.releases import DEFAULT_RELEASE

if TYPE_CHECKING:
    import pandas as pd


def confirmed_by_file(arguments: Namespace) -> bool:
    facts = rules.facts(arguments)
    heuristic = lab.formats.read_mlgo(arguments.mlgo) if arguments.mlgo else None
    table = lab.formats.verify_tuner(
        arguments.shapes,
        heuristic,
        release=arguments.release or DEFAULT_RELEASE,
        target=arguments.target,
        **facts,
    )
    for row in table.itertuples():
        shape = lab.Problem(row.m, row.n, row.k, row.batch, dtype=row.dtype)
        detail = row.note or row.differences
        print(f"line {row.line}: {shape} on {row.target}: {row.verdict}", end="")
        print(f" ({detail})" if detail else "")
        print(f"  {'lab wrote' if row.follows == 'unknown' else 'ACL ran':<11}{row.acl_config}")
        if row.verdict != "same":
            print(f"  predicted  {row.predicted_config or 'nothing'}")
        if heuristic is not None and row.builtin_config != row.predicted_config:
            print(f"  built in   {row.builtin_config or 'nothing'}")
    counts = ", ".join(f"{n} {verdict}" for verdict, n in table["verdict"].value_counts().items())
    confirmed, conclusion = _of_file(table, arguments.mlgo) if arguments.mlgo else _of_rules(table)
    print(f"\nGEMMs: {counts}. {conclusion}")
    return confirmed


def _of_rules(table: pd.DataFrame) -> tuple[bool, str]:
    if (table["follows"] == "unknown").all() and (table["verdict"] != "differs").all():
        return True, "They fit the built-in rules, but the lab wrote them: ACL may never have run."
    if (table["verdict"] != "differs").all():
        return True, "ACL's built-in rules can explain every one."
    return False, (
        "If ACL loaded an MLGO file, give it as --mlgo; otherwise check --release and --fact."
    )


def _of_file(table: pd.DataFrame, name: str) -> tuple[bool, str]:
    if (table := table[table["follows"] != "unknown"]).empty:
        return False, (
            "Nothing is proved: the lab wrote these rows, and ACL keeps them whether it uses them "
            "or not. Let ACL write a new tuner file, or use `mali-gemm-lab verify --run`."
        )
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
