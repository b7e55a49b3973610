"""Two sets of results, shape by shape. A time of one is never pooled with a time of the other."""

import pandas as pd

from mali_gemm_lab.analysis.current_rows import oldest_first
from mali_gemm_lab.analysis.point_changes import changes_between
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.analysis.setups import one_setup
from mali_gemm_lab.analysis.verdicts import by_spreads, timed_rows
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.problem import PROBLEM_FIELDS
from mali_gemm_lab.core.verdict import NOISY, SAME

BASES = {
    "shared": "the fastest of the configs that both timed",
    "best": "each side's fastest config",
    "acl": "ACL's choice",
}
_PROBLEM = list(PROBLEM_FIELDS)
_POINT = ["shape", "config"]
_TEXTS = ("config", "emulated")


def compare(a: pd.DataFrame, b: pd.DataFrame, by: str = "shared") -> pd.DataFrame:
    """A row for each problem in either frame. `speedup` is `a_us / b_us`: above 1, B is faster.

    Each frame holds one device, driver and protocol. `by` picks each side's time: `shared`, the
    fastest of the configs that both timed; `best`, its own fastest; `acl`, ACL's choice.
    `outcome` says whether B is `faster`, `slower`, the `same`, or too `noisy` to tell.
    """
    if by not in BASES:
        raise unknown_name("way to compare", by, BASES)
    sides = {"a": one_setup(a, "A"), "b": one_setup(b, "B")}
    together = pd.concat([rows[[*_PROBLEM, "name"]] for rows in sides.values()], keys=list(sides))
    shapes = together.groupby(_PROBLEM, sort=False).ngroup()
    table = together.groupby(shapes.to_numpy()).first()
    sides = {side: rows.assign(shape=shapes[side]) for side, rows in sides.items()}
    timed = {side: timed_rows(rows) for side, rows in sides.items()}
    pairs = changes_between(*sides.values()).dropna(subset="speedup")
    pairs = pairs.merge(table[_PROBLEM].assign(shape=table.index), on=_PROBLEM)

    in_a, in_b = (table.index.isin(rows["shape"]) for rows in sides.values())
    table["held_by"] = pd.Series("both", table.index).where(in_a, "b").where(in_b, "a")
    picked = {}
    for side, rows in timed.items():
        rules = _rules(sides[side])
        candidates = rows
        if by == "shared":
            candidates = rows.merge(pairs[_POINT])
        elif by == "acl":
            ruled = (rows["target"] == rules["target"]) & (rows["release"] == rules["release"])
            candidates = rows[rows["acl_choice"] & ruled]
        picked[side] = fastest = _fastest(candidates, "time_us").reindex(table.index)
        cells = {name: sides[side][name].iloc[0] for name in SETUP_COLUMNS} | rules
        cells |= {name: fastest[name].fillna("").astype(str) for name in _TEXTS}
        cells |= {"us": fastest["time_us"], "gflops": fastest["gflops"]}
        cells["configs"] = _counts(rows, table)
        table = table.assign(**{f"{side}_{name}": value for name, value in cells.items()})

    a_best, b_best = (_fastest(pairs, column) for column in ("before_us", "after_us"))
    outcome = by_spreads(picked["a"], picked["b"], len(picked["a"]))["verdict"]
    outcome = outcome.where(table["a_us"].notna() & table["b_us"].notna(), "")
    table = table.assign(
        by=by,
        shared_configs=_counts(pairs, table),
        changed_kernels=_counts(pairs[pairs["kernel_changed"]], table),
        speedup=table["a_us"] / table["b_us"],
        tie=outcome.isin([SAME, NOISY]),
        outcome=outcome,
        a_best_on_b=a_best["after_us"] / b_best["after_us"],
        b_best_on_a=b_best["before_us"] / a_best["before_us"],
    )
    reasons = [_reason(row) for row in table.itertuples()]
    return table.assign(reason=reasons).reset_index(drop=True)


def _rules(rows: pd.DataFrame) -> dict[str, str]:
    """A store may hold the choices of several targets; the last one asked for counts."""
    marked = oldest_first(rows[rows["acl_choice"]])
    return {name: marked[name].iloc[-1] if len(marked) else "" for name in ("target", "release")}


def _fastest(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.sort_values([column, "config"]).drop_duplicates("shape").set_index("shape")


def _counts(rows: pd.DataFrame, table: pd.DataFrame) -> pd.Series:
    return rows["shape"].value_counts().reindex(table.index, fill_value=0)


def _reason(row: pd.Series) -> str:
    if pd.notna(row.speedup):
        return ""
    if row.held_by != "both":
        return f"only {row.held_by.upper()} has this shape"
    if idle := [side for side, n in (("A", row.a_configs), ("B", row.b_configs)) if not n]:
        return f"no config ran on {' or '.join(idle)}"
    if row.by == "shared":
        return "no config was timed on both"
    lacking = [side for side, us in (("A", row.a_us), ("B", row.b_us)) if pd.isna(us)]
    return f"ACL's choice has no time on {' or '.join(lacking)}"
