"""Two sets of results, shape by shape. A time of one is never pooled with a time of the other."""

import pandas as pd

from mali_gemm_lab.analysis.current_rows import case_numbers, code_parts, current_rows, oldest_first
from mali_gemm_lab.analysis.frame import results_frame
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.analysis.statistics import spreads_overlap
from mali_gemm_lab.core.errors import unknown_name
from mali_gemm_lab.core.problem import PROBLEM_FIELDS

BASES = {
    "shared": "the fastest of the configs that both timed",
    "best": "each side's fastest config",
    "acl": "ACL's choice",
}
_PROBLEM = list(PROBLEM_FIELDS)
_POINT = ["shape", "config"]
_TEXTS = ("config", "emulated")


def setups(frame: pd.DataFrame) -> dict[str, dict[str, str]]:
    """Each device, driver and protocol in a frame, by a label."""
    found = frame[list(SETUP_COLUMNS)].drop_duplicates().to_dict("records")
    return {
        f"{s['device']}, driver {s['driver'] or '?'}, protocol {s['protocol'] or '?'}": s
        for s in found
    }


def compare(a: pd.DataFrame, b: pd.DataFrame, by: str = "shared") -> pd.DataFrame:
    """A row for each problem in either frame. `speedup` is `a_us / b_us`: above 1, B is faster.

    Each frame holds one device, driver and protocol. `by` picks each side's time: `shared`, the
    fastest of the configs that both timed; `best`, its own fastest; `acl`, ACL's choice.
    """
    if by not in BASES:
        raise unknown_name("way to compare", by, BASES)
    sides = {"a": one_setup(a, "A"), "b": one_setup(b, "B")}
    together = pd.concat([rows[[*_PROBLEM, "name"]] for rows in sides.values()], keys=list(sides))
    shapes = together.groupby(_PROBLEM, sort=False).ngroup()
    table = together.groupby(shapes.to_numpy()).first()
    sides = {side: rows.assign(shape=shapes[side]) for side, rows in sides.items()}
    timed = {
        side: rows[(rows["status"] == "ok") & (rows["time_us"] > 0)] for side, rows in sides.items()
    }
    pairs = pd.merge(
        *(rows[[*_POINT, "time_us", "kernel_hash"]] for rows in timed.values()),
        on=_POINT, suffixes=("_a", "_b"),
    )  # fmt: skip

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

    a_best, b_best = (_fastest(pairs, f"time_us_{side}") for side in sides)
    table = table.assign(
        by=by,
        shared_configs=_counts(pairs, table),
        changed_kernels=_counts(pairs[_changed(pairs, *sides.values())], table),
        speedup=table["a_us"] / table["b_us"],
        tie=spreads_overlap(picked["a"], picked["b"]),
        a_best_on_b=a_best["time_us_b"] / b_best["time_us_b"],
        b_best_on_a=b_best["time_us_a"] / a_best["time_us_a"],
    )
    reasons = [_reason(row) for row in table.itertuples()]
    return table.assign(reason=reasons).reset_index(drop=True)


def rows_of_setup(frame: pd.DataFrame, setup: dict[str, str]) -> pd.DataFrame:
    """The rows that belong to one of `setups(frame)`."""
    return frame[(frame[list(setup)] == pd.Series(setup)).all(axis=1)]


def one_setup(frame: pd.DataFrame, side: str) -> pd.DataFrame:
    """The rows that still count, of a frame that must hold one device, driver and protocol."""
    frame = results_frame(frame)
    if frame.empty:
        raise ValueError(f"{side} has no rows: run a sweep, or choose other results")
    if len(found := setups(frame)) > 1:
        raise ValueError(
            f"{side} mixes {len(found)} setups, whose times are never pooled "
            f"({'; '.join(list(found)[:4])}): keep the rows of one device, driver and protocol"
        )
    return current_rows(oldest_first(frame), case_numbers(frame))


def _changed(pairs: pd.DataFrame, a: pd.DataFrame, b: pd.DataFrame) -> pd.Series:
    """One source is planned differently for each device, so across two only the source counts."""
    hashes_a, hashes_b = pairs["kernel_hash_a"], pairs["kernel_hash_b"]
    if all(a[name].iloc[0] == b[name].iloc[0] for name in ("device", "driver")):
        return hashes_a != hashes_b
    return code_parts(hashes_a) != code_parts(hashes_b)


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
