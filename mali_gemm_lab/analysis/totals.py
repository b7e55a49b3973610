"""A model's time, by layer and in all, with ACL's choices and with the best."""

import pandas as pd

from mali_gemm_lab.analysis.choices import match_choices
from mali_gemm_lab.analysis.contest import Contest
from mali_gemm_lab.analysis.regrets import regret_of
from mali_gemm_lab.analysis.schema import SETUP_COLUMNS
from mali_gemm_lab.core.verdict import FASTER

# How the columns of ACL's choice, the best within ACL's families and the best of all begin.
CONTENDERS = ("heuristic", "best_acl", "best")
ENOUGH_OF_THE_SAVING = 0.8
LEAST_OF_THE_TIME = 0.01
# Times are added up only within these: a model runs in one type, or in another.
_ONE_MODEL = [*SETUP_COLUMNS, "dtype"]


def layer_gains(
    frame: pd.DataFrame, target: str | None = None, *, release: str | None = None
) -> pd.DataFrame:
    """`regret`, with noise counted as no gain, and each row's part in the model.

    A best that is not clearly faster than ACL's choice is that choice. `heuristic_total_us`,
    `best_acl_total_us` and `best_total_us` are times `count`, and are empty where the choice has
    no time. `share` is the row's part of the model's time. `worth` marks the fewest rows that
    give 80 % of all `saved_us`, less any that saves under 1 % of the model's time.
    """
    return layer_gains_of(Contest(match_choices(frame, target, release=release)))


def layer_gains_of(contest: Contest) -> pd.DataFrame:
    layers = regret_of(contest)
    timed = layers["heuristic_us"].notna()
    for best, within_acl in (("best_acl", True), ("best", False)):
        rival = contest.strongest(within_acl)
        for part, found in (("config", rival["config"]), ("us", rival["time_us"])):
            clear = found.where(rival["verdict"] == FASTER, layers[f"heuristic_{part}"])
            layers[f"{best}_{part}"] = clear.where(timed, layers[f"{best}_{part}"])
    layers["speedup"] = layers["heuristic_us"] / layers["best_us"]
    calls = layers["count"].where(layers["heuristic_us"].notna())
    for name in CONTENDERS:
        layers[f"{name}_total_us"] = layers[f"{name}_us"] * calls
    saved = layers["heuristic_total_us"] - layers["best_total_us"]
    model = layers.groupby(_ONE_MODEL).ngroup()
    model_us = layers["heuristic_total_us"].groupby(model).transform("sum")
    before = saved.sort_values(ascending=False, kind="stable").groupby(model).cumsum() - saved
    needed = before.sort_index() < ENOUGH_OF_THE_SAVING * saved.groupby(model).transform("sum")
    return layers.assign(
        saved_us=saved,
        share=layers["heuristic_total_us"] / model_us,
        worth=needed & (saved >= LEAST_OF_THE_TIME * model_us),
    )


def model_totals(layers: pd.DataFrame) -> pd.DataFrame:
    """A row for each device, driver, protocol and type of what `layer_gains` returned.

    The times cover the `timed_layers` of all `layers`, repeats included: those for which ACL's
    choice has a time.
    """
    if "best_total_us" not in layers:
        raise ValueError("this frame has no totals by layer: give model_totals(layer_gains(frame))")
    keys = [*SETUP_COLUMNS, "target", "release", "dtype"]
    parts = layers[keys].assign(
        layers=layers["count"],
        timed_layers=layers["count"].where(layers["heuristic_us"].notna(), 0),
        **{f"{name}_us": layers[f"{name}_total_us"] for name in CONTENDERS},
    )
    totals = parts.groupby(keys, sort=False).sum(min_count=1)
    totals["layers"] = [whole_model(own) for _, own in layers.groupby(keys, sort=False)]
    return totals.reset_index().assign(
        acl_speedup=lambda t: t["heuristic_us"] / t["best_acl_us"],
        speedup=lambda t: t["heuristic_us"] / t["best_us"],
    )


def whole_model(layers: pd.DataFrame) -> int:
    """How many layers the model has in one type. A stopped run has no row for some of them."""
    recorded = layers.get("model_layers", pd.Series()).dropna()
    return int(max([layers["count"].sum(), *recorded]))
